"""The papers' tables: their rows trained as trials, scored, and set beside the published ones."""
