task: skip-thought
description: Kiros et al.'s bi-skip encoder, a GRU of 1200 units in each direction, for a GPU
listing:
  purpose: encoder
model:
  bidirectional: true
