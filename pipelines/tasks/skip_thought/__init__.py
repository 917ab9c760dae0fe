"""The skip-thought task: a sentence encoder, trained on any corpus that the next task reads."""
