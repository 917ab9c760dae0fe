task: cloze
description: A pretrained language model as it is, by how much the story raises an ending's likelihood
listing:
  purpose: ready
model:
  kind: language-model
backbone:
  name: HuggingFaceTB/SmolLM2-135M
training:
  precision: mixed
