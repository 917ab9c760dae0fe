task: cloze
description: The GRU against Roemmele's Rand-3 + Back-1 + Near-1 + LM-1, with the latest next-sentence model
listing:
  purpose: other
encoder:
  int8: auto
model:
  kind: gru
negatives:
  random: 3
  backward: 1
  near: 1
  lm: 1
  pool_size: 1
  writer: models:/next-sentence/latest
