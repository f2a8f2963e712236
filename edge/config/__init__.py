"""The config file: its keys, and reading, editing and following it."""
