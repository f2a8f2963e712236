"""Whether a frame can be measured: its light, its lens, its freshness and its view."""
