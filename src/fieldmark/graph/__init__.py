"""Tracing NumPy code into an ONNX graph, so that one function serves training, prediction and export."""
