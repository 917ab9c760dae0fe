"""The next-sentence task, from running text to a predictor of sentences or events."""
