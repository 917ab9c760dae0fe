task: cloze
description: The latest next-sentence model, by how much the story raises an ending's likelihood
listing:
  purpose: other
model:
  kind: next-model
backbone:
  name: models:/next-sentence/latest
