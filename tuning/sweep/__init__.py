"""Sweeps: the search space, sampling, pruning and the winner."""
