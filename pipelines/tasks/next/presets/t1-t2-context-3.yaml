task: next
description: next/t1-t2 from a context of 3, as in the paper's Table 3
listing:
  purpose: paper
system:
  name: t1-t2
  context: 3
split:
  min_valid_sentences: 10000
recipes:
  paper:
    training.steps: 150000
