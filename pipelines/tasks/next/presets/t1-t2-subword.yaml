task: next
description: next/t1-t2 over pieces of words, so that no word is outside its vocabulary
listing:
  purpose: other
system:
  name: t1-t2
  subwords: 8000
decoding:
  max_tokens: 80
