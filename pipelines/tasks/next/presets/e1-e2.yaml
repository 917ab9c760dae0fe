task: next
description: A sentence's events to the next one's
listing:
  purpose: paper
system:
  name: e1-e2
