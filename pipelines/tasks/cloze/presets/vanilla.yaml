task: cloze
description: A plain tanh RNN in place of the GRU
listing:
  purpose: report
model:
  kind: vanilla
