"""The foundation models: PerSAM, PerSAM-F and SegGPT."""
