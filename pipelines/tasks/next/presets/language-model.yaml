task: next
description: A pretrained causal language model as it is, from three sentences
listing:
  purpose: ready
  score: strict BLEU 1.5 on 500 Wikipedia sentences
  download: 270 MB
  speed: 6 sentences a second
system:
  name: language-model
  context: 3
backbone:
  name: HuggingFaceTB/SmolLM2-135M
decoding:
  no_repeat: 4
scoring:
  limit: 1000  # A CPU writes only a few sentences a second.
