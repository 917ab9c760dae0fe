task: cloze
description: A GRU of 1000 units in each direction
listing:
  purpose: report
encoder:
  int8: auto
model:
  kind: gru
  bidirectional: true
