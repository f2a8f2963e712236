"""The paper's evaluation, and speed beside the peers."""
