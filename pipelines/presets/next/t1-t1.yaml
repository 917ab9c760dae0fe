task: next
description: The baseline that copies the input sentence
system:
  name: t1-t1
