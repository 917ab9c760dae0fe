task: next
description: next/e1-e2-t2 with attention
listing:
  purpose: paper
system:
  name: e1-e2-t2
model:
  attention: true
