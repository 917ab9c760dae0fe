task: next
description: A sentence's text to the next one's
listing:
  purpose: paper
system:
  name: t1-t2
