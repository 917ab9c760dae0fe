task: next
description: A sentence's events to the next one's, and those to its text
listing:
  purpose: paper
system:
  name: e1-e2-t2
