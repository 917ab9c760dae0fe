"""Scores, each with its 95% interval."""
