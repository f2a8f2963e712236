"""Setting up a site: trying its parts, anchoring a view, and picking frames to label."""
