"""The dtypes that a case may have. A test holds them to the library's format table."""

#: Each with its name in PyTorch.
TORCH_NAMES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32"}
ALL_DTYPES = list(TORCH_NAMES)
#: What a kernel takes if it names none.
DEFAULT_DTYPES = ["f16", "f32"]
