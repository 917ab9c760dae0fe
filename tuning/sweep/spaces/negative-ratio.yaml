description: 1 to 32 random wrong endings for each true one, with three seeds
preset: cloze/gru
seeds: 3
parameters:
  negatives.random: {grid: [1, 2, 4, 6, 8, 16, 32]}
