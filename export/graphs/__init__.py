"""Making ONNX graphs, and making them faster."""
