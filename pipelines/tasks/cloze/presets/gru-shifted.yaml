task: cloze
description: The GRU against its true ending's vector, shifted as in 100 labelled items
listing:
  purpose: report
encoder:
  int8: auto
model:
  kind: gru
negatives:
  random: 0
  shifted: 1
