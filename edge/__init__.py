"""What runs on the box: capture, segment, measure, store and publish. It never imports torch."""
