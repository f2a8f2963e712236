"""The `dense` kind: a small semantic segmenter that learns a site from a few frames."""
