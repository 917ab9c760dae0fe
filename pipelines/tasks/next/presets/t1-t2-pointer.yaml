task: next
description: next/t1-t2-subword with attention over three sentences, from which it can copy
listing:
  purpose: other
system:
  name: t1-t2
  context: 3
  subwords: 8000
model:
  attention: true
  pointer: true
decoding:
  max_tokens: 80
