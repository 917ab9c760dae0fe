task: skip-thought
description: Kiros et al.'s uni-skip encoder, a GRU of 2400 units, for a GPU
listing:
  purpose: encoder
