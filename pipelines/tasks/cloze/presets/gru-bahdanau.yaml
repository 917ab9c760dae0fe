task: cloze
description: The GRU with additive attention from its final state
listing:
  purpose: report
model:
  kind: gru
  attention: bahdanau
