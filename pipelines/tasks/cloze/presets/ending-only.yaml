task: cloze
description: Logistic regression on the ending's n-grams, from labelled items, to show how much is style
listing:
  purpose: baseline
model:
  kind: ending-only
items:
  train: true
