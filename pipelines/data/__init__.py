"""Users' files as records and documents: sources, readers, tokens, parses and overlap."""
