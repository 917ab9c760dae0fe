description: Sizes, attention, rate, batch and dropout of next/t1-t2, by Optuna with pruning
preset: next/t1-t2
search: optuna
trials: 20
metric: perplexity
prune: true
settings:
  training.validate_every_examples: 20000
parameters:
  model.embedding_size: {choice: [100, 200, 300]}
  model.hidden_size: {choice: [250, 500, 750]}
  model.attention: {choice: [false, true]}
  model.dropout: {uniform: [0, 0.3]}
  training.learning_rate: {log-uniform: [0.001, 0.02]}
  training.batch_size: {choice: [32, 64, 128]}
