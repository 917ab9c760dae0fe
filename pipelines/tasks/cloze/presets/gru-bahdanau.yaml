task: cloze
description: The GRU with additive attention from its final state
listing:
  purpose: report
encoder:
  int8: auto
model:
  kind: gru
  attention: bahdanau
