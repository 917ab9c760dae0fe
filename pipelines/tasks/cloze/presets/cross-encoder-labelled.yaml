task: cloze
description: RoBERTa-large, tuned on MNLI, reads story and ending together and learns from labelled items
listing:
  purpose: recommended
  score: 95.8% on 2016 test
  download: 1.4 GB
  speed: 1 item a second on a core without bfloat16
model:
  kind: cross-encoder
  read_once: false  # 1.7 times the work, and more accurate.
backbone:
  name: FacebookAI/roberta-large-mnli
  frozen_layers: 18
items:
  train: true
training:
  optimizer: adam
  learning_rate: 0.00004
  schedule: linear
  clip_norm: 1
  batch_size: 16
  epochs: 1
  validate_every: 1000
  keep_checkpoints: 1
  precision: mixed
