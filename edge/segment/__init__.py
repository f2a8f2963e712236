"""The model file, ONNX Runtime, and one module for each kind of model."""
