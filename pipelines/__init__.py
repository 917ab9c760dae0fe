"""The steps from users' files to registered models and predictions."""
