task: cloze
description: The GRU with multiplicative attention from its final state
listing:
  purpose: report
encoder:
  int8: auto
model:
  kind: gru
  attention: luong
