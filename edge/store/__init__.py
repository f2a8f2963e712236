"""Readings, their outbox and their pictures, on disk."""
