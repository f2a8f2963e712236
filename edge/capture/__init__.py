"""Cameras and drop folders in, strictly decoded frames out."""
