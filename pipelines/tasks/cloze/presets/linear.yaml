task: cloze
description: Logistic regression on frozen vectors, from labelled items
listing:
  purpose: other
encoder:
  int8: auto
model:
  kind: linear
  penalty: 300
items:
  train: true
