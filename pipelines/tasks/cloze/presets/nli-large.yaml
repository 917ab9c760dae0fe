task: cloze
description: DeBERTa-v3-large, tuned on SNLI and MultiNLI
temperature: 3.41
listing:
  purpose: ready
  score: 88.6% on 2016 validation
  download: 1.7 GB
  speed: 4 items a second
model:
  kind: entailment
  loss: sigmoid
backbone:
  name: cross-encoder/nli-deberta-v3-large@bab4bc7178836f731dcfd18c06ca9def0a137712
  frozen_layers: 16
  int8: auto
stories:
  limit: 20000  # More than it trains on, so that wrong endings come from closer stories.
items:
  valid_limit: 500
negatives:
  random: 0
  contrary: 1
  antonym: 1
  negated: 1
  fill: false
training:
  optimizer: adam
  learning_rate: 0.00003
  schedule: linear
  clip_norm: 1
  batch_size: 16
  epochs: 1
  steps: 75
  validate_every: 1000
  keep_checkpoints: 1
  precision: mixed
