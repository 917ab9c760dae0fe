description: One of three random wrong endings replaced by each other kind in turn, with three seeds
preset: cloze/gru
seeds: 3
# The kind lm is left out, since it needs a next-sentence model.
parameters:
  third:
    grid:
      random: {negatives: {random: 3}}
      backward: {negatives: {random: 2, backward: 1}}
      near: {negatives: {random: 2, near: 1}}
      renamed: {negatives: {random: 2, renamed: 1}}
      contrary: {negatives: {random: 2, contrary: 1}}
      antonym: {negatives: {random: 2, antonym: 1}}
      negated: {negatives: {random: 2, negated: 1}}
