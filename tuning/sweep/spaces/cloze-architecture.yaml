description: Cell, size, attention, optimiser, rate and dropout, by Optuna with pruning
preset: cloze/gru
search: optuna
trials: 40
prune: true
parameters:
  model.kind: {choice: [gru, lstm, vanilla]}
  model.hidden_size: {choice: [125, 250, 500, 1000]}
  model.attention: {choice: [null, bahdanau, luong]}
  training.optimizer: {choice: [rmsprop, adam]}
  training.learning_rate: {log-uniform: [0.0001, 0.01]}
  model.input_dropout: {uniform: [0, 0.5]}
  model.dropout: {uniform: [0, 0.5]}
