task: skip-thought
description: A bi-skip encoder of 320 dimensions, for a CPU
listing:
  purpose: encoder
model:
  bidirectional: true
  embedding_size: 128
  hidden_size: 320
  output: adaptive
training:
  learning_rate: 0.004
  clip_norm: 1.0
  batch_size: 64
  epochs: 6
  steps: 5000
