task: cloze
description: The best from stories alone, RoBERTa-large tuned on MNLI as a cross-encoder
model:
  kind: cross-encoder
backbone:
  name: FacebookAI/roberta-large-mnli
  frozen_layers: 18
stories:
  limit: 20000  # More than it trains on, so that wrong endings come from closer stories.
items:
  valid_limit: 500  # A CPU reads two items a second.
negatives:
  random: 0
  renamed: 1
  contrary: 1
  antonym: 1
training:
  optimizer: adam
  learning_rate: 0.00004
  schedule: linear
  clip_norm: 1
  batch_size: 16
  epochs: 1
  steps: 75
  validate_every: 1000
  keep_checkpoints: 1
  precision: mixed
