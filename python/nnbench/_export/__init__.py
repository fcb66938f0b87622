"""From a PyTorch function or module to an ONNX graph. Importing these modules imports PyTorch."""
