task: cloze
description: A pretrained language model as it is, by how much the story raises an ending's likelihood
temperature: 9.4
listing:
  purpose: ready
  score: 68.4% on 2016 validation
  download: 270 MB
  speed: 5 items a second
model:
  kind: language-model
backbone:
  name: HuggingFaceTB/SmolLM2-135M
training:
  precision: mixed
