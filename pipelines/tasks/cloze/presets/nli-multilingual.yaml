task: cloze
description: "For other languages: mDeBERTa-v3-base, tuned on MultiNLI and on XNLI in 15 languages"
temperature: 6.31
listing:
  purpose: ready
  score: 74.8% on XStoryCloze train, in four languages
  download: 570 MB
  speed: 10 items a second
model:
  kind: entailment
  loss: sigmoid
backbone:
  name: MoritzLaurer/mDeBERTa-v3-base-mnli-xnli@8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c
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
  steps: 75
  validate_every: 1000
  keep_checkpoints: 1
  precision: mixed
