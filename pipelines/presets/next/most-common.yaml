task: next
description: The baseline that always gives the commonest training event
system:
  name: most-common
