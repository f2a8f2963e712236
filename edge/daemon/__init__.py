"""The process that runs on the box."""
