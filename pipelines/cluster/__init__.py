"""Work on a Ray cluster. Only a command that uses one imports the files in here."""
