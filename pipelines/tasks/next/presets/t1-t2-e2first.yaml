task: next
description: next/t1-t2, also scored on the first event of what it writes
listing:
  purpose: paper
system:
  name: t1-t2
scoring:
  events: true
