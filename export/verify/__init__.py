"""Proving a model before it is written, and scoring it afterwards."""
