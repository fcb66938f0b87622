"""Checks and times Triton, PyTorch, CuPy and NumPy kernels."""
