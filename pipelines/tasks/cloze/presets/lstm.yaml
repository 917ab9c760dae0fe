task: cloze
description: An LSTM in place of the GRU
listing:
  purpose: report
model:
  kind: lstm
