"""The model families of the next-sentence task, one in each file."""
