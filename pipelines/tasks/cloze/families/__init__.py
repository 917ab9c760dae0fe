"""The model families of the cloze task, one in each file."""
