task: cloze
description: A smaller GRU against two random wrong endings and the true one with an antonym in it
listing:
  purpose: other
encoder:
  int8: auto
model:
  kind: gru
  hidden_size: 500
negatives:
  random: 2
  antonym: 1
  pool_size: 1
training:
  epochs: 4
