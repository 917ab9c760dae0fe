task: cloze
description: A plain tanh RNN in place of the GRU
listing:
  purpose: report
encoder:
  int8: auto
model:
  kind: vanilla
