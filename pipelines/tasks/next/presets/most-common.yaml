task: next
description: The baseline that always gives the commonest training event
listing:
  purpose: baseline
system:
  name: most-common
