description: Six wrong endings in different mixes of random, backward and near, with three seeds
preset: cloze/gru
seeds: 3
# Shifted endings are left out: they take labelled items from validation, and change the regime.
parameters:
  mix:
    grid:
      random 6: {negatives: {random: 6}}
      random 4 + backward 2: {negatives: {random: 4, backward: 2}}
      random 4 + near 2: {negatives: {random: 4, near: 2}}
      random 3 + near 3: {negatives: {random: 3, near: 3}}
      random 4 + backward 1 + near 1: {negatives: {random: 4, backward: 1, near: 1}}
      two of each: {negatives: {random: 2, backward: 2, near: 2}}
      near 6: {negatives: {random: 0, near: 6}}
