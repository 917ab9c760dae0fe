task: next
description: A small language model, fine-tuned to continue stories
listing:
  purpose: recommended
  score: BLEU-1 26.3 on story endings, where copying has 20.2
  download: 270 MB
  speed: trains in 40 CPU-minutes
system:
  name: language-model-tuned
  context: 4
backbone:
  name: HuggingFaceTB/SmolLM2-135M
  frozen_layers: 18
batches:
  overlap: false
training:
  learning_rate: 0.0003
  batch_size: 16
  epochs: 3
  steps: 300
  validate_every: 100
  keep_checkpoints: 1
  precision: mixed
decoding:
  min_tokens: 8  # With it, outputs are as long as the endings of ROCStories.
  max_tokens: 30
  no_repeat: 4
scoring:
  targets: last
  limit: 1000  # A CPU writes only a few sentences a second.
