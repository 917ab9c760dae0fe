"""Sentence encoders and the cache of their vectors."""
