"""JPEG bytes to coverage, beside the peers, each in a process of its own."""
