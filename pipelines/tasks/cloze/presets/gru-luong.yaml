task: cloze
description: The GRU with multiplicative attention from its final state
listing:
  purpose: report
model:
  kind: gru
  attention: luong
