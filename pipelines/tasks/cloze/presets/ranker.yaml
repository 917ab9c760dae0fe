task: cloze
description: Ippolito's network, with a softmax over 2,048 endings and one over the story's own sentences
listing:
  purpose: other
encoder:
  int8: auto
model:
  kind: ranker
  hidden_size: 1024
  dropout: 0.5
negatives:
  random: 0
  backward: 4
  shared: 2048
training:
  optimizer: adam
  epochs: 12
