task: next
description: next/e1-e2first with attention
listing:
  purpose: paper
system:
  name: e1-e2first
model:
  attention: true
