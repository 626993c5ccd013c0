"""Turns a PyTorch model into a checked ONNX graph. Runs only in a child process."""
