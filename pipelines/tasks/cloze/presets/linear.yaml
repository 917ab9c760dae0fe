task: cloze
description: Logistic regression on frozen vectors, from labelled items
listing:
  purpose: other
model:
  kind: linear
  penalty: 300
items:
  train: true
