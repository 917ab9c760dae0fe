task: cloze
description: RoBERTa-base reads story and ending together, and learns from stories
listing:
  purpose: other
model:
  kind: cross-encoder
backbone:
  name: FacebookAI/roberta-base
  frozen_layers: 4
stories:
  limit: 4000
negatives:
  random: 0
  renamed: 1
  contrary: 1
  antonym: 1
training:
  optimizer: adam
  learning_rate: 0.00005
  schedule: linear
  clip_norm: 1
  batch_size: 16
  epochs: 1
  validate_every: 1000
  keep_checkpoints: 1
  precision: mixed
