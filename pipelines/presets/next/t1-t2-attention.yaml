task: next
description: next/t1-t2 with attention
system:
  name: t1-t2
model:
  attention: true
