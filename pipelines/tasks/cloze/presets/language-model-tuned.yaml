task: cloze
description: That language model, fine-tuned to prefer a story's ending to wrong ones
listing:
  purpose: other
model:
  kind: tuned-language-model
backbone:
  name: HuggingFaceTB/SmolLM2-135M
  frozen_layers: 15
stories:
  limit: 4000
negatives:
  random: 0
  renamed: 1
  contrary: 1
  antonym: 1
training:
  optimizer: adam
  learning_rate: 0.0001
  schedule: linear
  clip_norm: 1
  batch_size: 16
  epochs: 1
  validate_every: 1000
  keep_checkpoints: 1
  precision: mixed
