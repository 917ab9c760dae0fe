task: cloze
description: The GRU with multiplicative attention from its final state
model:
  kind: gru
  attention: luong
