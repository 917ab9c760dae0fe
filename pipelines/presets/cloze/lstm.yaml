task: cloze
description: An LSTM in place of the GRU
model:
  kind: lstm
