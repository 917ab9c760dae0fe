task: cloze
description: A GRU of 1000 units in each direction
listing:
  purpose: report
model:
  kind: gru
  bidirectional: true
