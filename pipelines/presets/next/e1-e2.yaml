task: next
description: A sentence's events to the next one's
system:
  name: e1-e2
