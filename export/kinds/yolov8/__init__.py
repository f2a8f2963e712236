"""Ultralytics checkpoints: loading, finetuning and conversion."""
