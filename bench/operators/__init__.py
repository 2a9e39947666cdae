"""Single operators, raced against NumPy and PyTorch."""

PEERS = ("numpy", "torch")
