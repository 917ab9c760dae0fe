task: next
description: next/t1-t2 with attention
listing:
  purpose: paper
system:
  name: t1-t2
model:
  attention: true
