task: cloze
description: An LSTM in place of the GRU
listing:
  purpose: report
encoder:
  int8: auto
model:
  kind: lstm
