task: next
description: next/t1-t2-e2first with attention
listing:
  purpose: paper
system:
  name: t1-t2
model:
  attention: true
scoring:
  events: true
