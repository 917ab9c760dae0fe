task: next
description: A sentence's events to the next one's first event
listing:
  purpose: paper
system:
  name: e1-e2first
