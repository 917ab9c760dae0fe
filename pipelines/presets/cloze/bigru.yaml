task: cloze
description: A GRU of 1000 units in each direction
model:
  kind: gru
  bidirectional: true
