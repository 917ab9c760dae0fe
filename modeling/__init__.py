"""Tensors in, tensors out: networks, samplers, metrics and the training loop."""
