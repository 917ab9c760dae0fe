task: cloze
description: The GRU with additive attention from its final state
model:
  kind: gru
  attention: bahdanau
