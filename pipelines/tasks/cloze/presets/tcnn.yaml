task: cloze
description: A temporal CNN of widths 3, 4 and 5, with a dense layer of 300
listing:
  purpose: report
encoder:
  int8: auto
model:
  kind: tcnn
  dropout: 0.5
training:
  optimizer: adam
  epochs: 30
