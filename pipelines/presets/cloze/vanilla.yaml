task: cloze
description: A plain tanh RNN in place of the GRU
model:
  kind: vanilla
