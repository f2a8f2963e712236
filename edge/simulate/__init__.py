"""A simulated site for the real daemon to watch."""
