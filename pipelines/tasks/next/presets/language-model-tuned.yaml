task: next
description: next/language-model, fine-tuned on the corpus
listing:
  purpose: other
system:
  name: language-model-tuned
  context: 3
backbone:
  name: HuggingFaceTB/SmolLM2-135M
training:
  learning_rate: 0.0001
  batch_size: 8
  epochs: 3
  steps: 200
  validate_every: 100
  keep_checkpoints: 1
  precision: mixed
decoding:
  no_repeat: 4
scoring:
  limit: 1000  # A CPU writes only a few sentences a second.
