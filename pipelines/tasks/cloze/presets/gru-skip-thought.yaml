task: cloze
description: The report's GRU on its own kind of vectors, the latest uni-skip and bi-skip side by side
listing:
  purpose: report
encoder:
  name:
    - models:/uni-skip/latest
    - models:/bi-skip/latest
model:
  kind: gru
