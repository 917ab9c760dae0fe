"""Vocabularies, subwords, events and batches of token ids."""
