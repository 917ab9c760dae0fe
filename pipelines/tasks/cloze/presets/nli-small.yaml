task: cloze
description: "The default, a small entailment model: DeBERTa-v3-xsmall, tuned on SNLI and MultiNLI"
temperature: 3.09
listing:
  purpose: ready
  score: 81.0% on 2016 validation, 82.6% on test once trained
  download: 290 MB
  speed: 40 items a second
model:
  kind: entailment
  loss: sigmoid
backbone:
  name: cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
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
  learning_rate: 0.00005
  schedule: linear
  clip_norm: 1
  batch_size: 16
  epochs: 1
  steps: 300
  validate_every: 150
  keep_checkpoints: 1
  precision: mixed
