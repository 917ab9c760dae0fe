"""The Story Cloze task, from stories and items to a predictor."""
