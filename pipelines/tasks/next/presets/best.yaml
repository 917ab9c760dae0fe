task: next
description: A small next/t1-t2-pointer with a beam and a least length
listing:
  purpose: recommended
  score: strict BLEU 2.3 on Wikipedia, where copying has 2.2
  download: no download
  speed: trains in 45 CPU-minutes
system:
  name: t1-t2
  context: 2
  subwords: 8000
model:
  hidden_size: 192
  attention: true
  attention_size: 32
  pointer: true
training:
  epochs: 10
  steps: 6000
decoding:
  max_tokens: 80
  beam_size: 4
  min_tokens: 26  # Chosen on Wikipedia; lower it for shorter sentences.
