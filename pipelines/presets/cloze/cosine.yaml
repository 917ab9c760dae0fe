task: cloze
description: Untrained, the cosine between the ending and the story's mean vector
listing:
  purpose: ready
model:
  kind: cosine
