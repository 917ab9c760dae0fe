task: next
description: The baseline that copies the input sentence
listing:
  purpose: baseline
system:
  name: t1-t1
