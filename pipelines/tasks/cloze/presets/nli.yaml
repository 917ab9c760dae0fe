task: cloze
description: DeBERTa-v3-base, tuned on SNLI and MultiNLI
temperature: 4.06
listing:
  purpose: ready
  score: 85.4% on 2016 validation
  download: 750 MB
  speed: 12 items a second
model:
  kind: entailment
  loss: sigmoid
backbone:
  name: cross-encoder/nli-deberta-v3-base@6c749ce3425cd33b46d187e45b92bbf96ee12ec7
  frozen_layers: 8
  int8: auto
stories:
  limit: 20000  # More than it trains on, so that wrong endings come from closer stories.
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
  steps: 150
  validate_every: 1000
  keep_checkpoints: 1
  precision: mixed
