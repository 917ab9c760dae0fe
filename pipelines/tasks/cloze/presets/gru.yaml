task: cloze
description: The report's choice, a GRU of 1000 units against six random wrong endings
listing:
  purpose: report
encoder:
  int8: auto
model:
  kind: gru
