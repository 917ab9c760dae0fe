task: next
description: next/e1-e2first with attention
system:
  name: e1-e2first
model:
  attention: true
