"""Hyperparameter sweeps and reproductions of the papers' tables, on Ray Tune."""
