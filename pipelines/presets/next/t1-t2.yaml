task: next
description: A sentence's text to the next one's
system:
  name: t1-t2
