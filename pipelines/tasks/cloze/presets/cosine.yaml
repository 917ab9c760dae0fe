task: cloze
description: Untrained, the cosine between the ending and the story's mean vector
temperature: 0.173
listing:
  purpose: ready
  score: 70.4% on 2016 validation
  download: 440 MB
  speed: 21 items a second
encoder:
  int8: auto
model:
  kind: cosine
