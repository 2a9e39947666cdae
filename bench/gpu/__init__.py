"""Checks a GPU, and races PyTorch on it. Nothing is downloaded."""
