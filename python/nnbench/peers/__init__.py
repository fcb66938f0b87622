"""The operations as a PyTorch user would write them. In f64, the same functions check the references."""
