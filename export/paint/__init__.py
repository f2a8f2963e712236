"""`interceptor label`: a few painted strokes in, a mask for the whole picture out."""
