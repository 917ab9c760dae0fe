task: cloze
description: Additive attention from the ending over the sentence vectors, with no RNN
listing:
  purpose: report
encoder:
  int8: auto
model:
  kind: attention
  attention: bahdanau
