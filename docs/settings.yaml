# The meaning of each setting, under its heading in settings.md, in the page's order.
# After a change, run `python -m docs.generate_settings`.

cloze, next, skip-thought, script:
  seed: Decides the first weights, the order, the wrong endings and dropout (`--seed`).
  training.optimizer: "`rmsprop` (decay 0.9), `adam`, `adadelta` or `sgd`."
  training.learning_rate: The peak rate.
  training.momentum: For `sgd` and `rmsprop`.
  training.schedule: "`constant`, `linear` or `plateau`, as in the [recipes](next-sentence.md#recipes)."
  training.clip_norm: The largest gradient norm.
  training.batch_size: Stories, sentence pairs or chains in a step.
  training.epochs: A bound. Training ends at the first of its four bounds.
  training.steps: A bound in updates.
  training.examples: A bound in stories or pairs.
  training.minutes: A bound in time, without validation.
  training.validate_every: Steps between validations. Each epoch and the run also end with one.
  training.validate_every_examples: The same in stories or pairs, which replaces it.
  training.keep_checkpoints: How many of the best are kept.
  training.patience: Stop after so many validations with no gain.
  training.precision: "`auto` multiplies in bfloat16 on a GPU that can, `mixed` also on a CPU that can, and `float32` never. Weights stay in float32."
  columns.context: The column of the story so far. `a,b` names several, and `a#` a numbered set.
  columns.endings: That of the list of candidates, or those of one each.
  columns.ending: That of the true ending or, beside a label of 0 or 1, of a row's one candidate.
  columns.text: That of a whole document, as prose or a list, or of a long table's sentence.
  columns.label: That of the right ending's number, letter or text, or of a list of those. `none` ignores a label.
  columns.label_base: The first ending's number, 0 or 1. A benchmark's layout keeps its own, unless `columns.label` names the column.
  columns.id: That of a record's id, which a long table's rows share.
  columns.position: That which orders a long table's rows. `row` takes the file's order, and `none` makes each row a document.

cloze:
  corpus.language: Of the sentence splitter (`--language`).
  stories.limit: Train on a sample of so many stories.
  stories.holdout: The share of stories in a [held-out split](data.md#splits).
  stories.every_step: Learn from [each sentence of a story](story-cloze.md#learning-from-every-step) after those before it, and score plain stories so too.
  encoder.name: One or several [sentence encoders](story-cloze.md#encoders).
  encoder.int8: Run the encoder's linear layers in [8-bit integers](performance.md#precision). `auto` does on an x86 CPU.
  model.kind: "`gru`, `lstm`, `vanilla`, `attention`, `tcnn`, `entailment` or [another kind](story-cloze.md#other-models)."
  model.hidden_size: Units of a recurrent direction, of additive attention and of the ranker.
  model.bidirectional: For the recurrent kinds.
  model.attention: "`bahdanau` or `luong`."
  model.input_dropout: On the sentence vectors. A story's endings share the context's mask.
  model.dropout: Before the output, or in a backbone's trained layers.
  model.widths: The filter widths of `tcnn`.
  model.filters: Its filters of each width.
  model.dense_size: Its dense layer's units.
  model.loss: "`binary` (the default of the report's models), `softmax` over a story's endings (of the others), or [`sigmoid`](story-cloze.md#entailment-models)."
  model.penalty: On a regression's squared weights.
  model.read_once: A cross-encoder's endings share one reading of the context.
  model.fine_tune: Train an entailment model. `--model` takes a preset untrained unless the preset sets this to true.
  negatives.random: The number of [wrong endings](story-cloze.md#wrong-endings) from random stories.
  negatives.backward: From the story's own context.
  negatives.near: From similar stories.
  negatives.shifted: Made by shifting the true ending's vector.
  negatives.neighbours: How many similar stories `near` draws on.
  negatives.shift_items: How many validation items give the shift.
  negatives.renamed: From similar stories, with the names replaced.
  negatives.contrary: Renamed, and of the opposite sentiment.
  negatives.antonym: With one word reversed.
  negatives.negated: With a negation added or removed.
  negatives.lm: Written by `negatives.writer`.
  negatives.shared: Common to a `ranker`'s whole batch.
  negatives.fill: Replace each missing kind with a random ending. If false, do so only when a story has no kind at all.
  negatives.pool_size: Cached candidates for each story and written kind.
  negatives.writer: A next-sentence model's URI or folder.
  items.train: Learn from [labelled items](story-cloze.md#learning-from-labelled-items) in place of stories.
  items.holdout: The share of those that is held out.
  items.valid_limit: Validate on a sample of so many items.
  likelihood.prior_weight: The weight of log P(ending), which is subtracted. 0 gives the plain likelihood.
  likelihood.per_token: Divide the score by the ending's tokens.
  likelihood.context: If false, score log P(ending) alone, as a control.

cloze, next:
  backbone.name: A [Hugging Face model](story-cloze.md#backbones).
  backbone.layers: Keep only so many layers, from the bottom.
  backbone.int8: Score with an entailment model in [8-bit integers](performance.md#precision). `auto` does for DeBERTa, on an x86 CPU without bfloat16, unless `training.precision` is `float32`.
  backbone.frozen_layers: So many of the lowest layers do not learn.

next:
  recipe: "`fast` or `paper` (`--recipe`)."
  system.name: "`t1-t1`, `most-common`, `t1-t2`, `e1-e2`, `e1-e2first`, `e1-e2-t2`, `retrieval`, `language-model` or `language-model-tuned`."
  system.context: Sentences that the model reads.
  system.subwords: 256 to 100,000 byte-pair pieces. Null means whole words.
  model.embedding_size: The width of the embeddings.
  model.hidden_size: Units of each LSTM.
  model.attention: Add additive attention.
  model.attention_size: Its units.
  model.dropout: On the embeddings and before the output layer.
  model.output: The softmax, `adaptive` or `full`.
  model.cutoffs: The ranks at which the adaptive softmax's clusters start.
  model.pointer: Copy from the context, which needs attention.
  retrieval.neighbours: Training sentences whose successors are candidates, up to 1,000.
  retrieval.sharpness: A successor weighs its neighbour's cosine to this power.
  retrieval.own_weight: The weight of the context's last sentence as a candidate; each earlier one has 0.93 of the next's. 0 bars them, which suits stories.
  retrieval.length_factor: The brevity penalty begins below this share of the candidates' mean length. Higher gives longer answers.
  batches.by_length: Batch pairs of similar length.
  batches.overlap: A language model learns from a passage for each sentence. If false, its passages tile each document.
  decoding.beam_size: 1 is greedy, as in the paper.
  decoding.length_penalty: A beam ranks by log-probability over length to this power.
  decoding.n_best: Above 1, answers have `candidates`.
  decoding.sample: Sample in place of searching.
  decoding.temperature: The sampler's temperature.
  decoding.top_k: Sample among so many words. 0 means all.
  decoding.top_p: Of those, sample among the fewest that have this much probability.
  decoding.seed: The sampler's seed.
  decoding.min_tokens: The least length of a text.
  decoding.max_tokens: The greatest length of any output.
  decoding.unknown: Allow `<unk>`, as the paper does.
  decoding.no_repeat: No run of so many tokens stands twice. 0 allows any, and `fast` sets 3.
  decoding.consensus: Draw so many samples and write the one with the highest BLEU against the others. `sample` or a beam turns it off.
  decoding.sentences: Continue for so many (`--sentences`).
  decoding.draws: Samples to choose among, for `--rerank`, `--after` or in place of a repeat.
  decoding.bfloat16: Multiply in bfloat16 where the device can, also for ranking.
  decoding.int8: On x86, a full softmax shortlists words in 8-bit integers. Both recipes turn it on.
  rerank.model: A cloze model that chooses among the candidates (`--rerank`).
  scoring.targets: Score `all` sentences but a document's first, its `last`, or the one with this number.
  scoring.ranked: Rank so many items. Null is 100, or 0 for a language model.
  scoring.after: Give the model the sentences after each target, as `--after` does.
  scoring.events: Also score a text model on events.
  scoring.recall_at: The beam for the recall of events. 0 skips it.

next, script:
  parser.name: "`stanza` or `spacy` (`--parser`)."
  parser.model: The [parser's model](next-sentence.md#parsers).

next, skip-thought, script:
  corpus.language: Of the tokeniser and the parser (`--language`).
  corpus.limit: Read only so many documents of `--data`, from the start.
  corpus.max_tokens: Longer sentences are cut, and counted.
  corpus.vocabulary_size: So many of the commonest training tokens are kept. Others are `<unk>`. A script model keeps so many events, and twice as many cues.
  corpus.documents: A document of [plain text](data.md#corpora) is a `file`, `paragraph` or `line`.
  split.valid_share: The share of documents [held out](data.md#splits) for validation.
  split.min_valid_sentences: The least number of sentences in those.
  split.test_sentences: Sentences held out for testing.
  scoring.limit: Score a sample of at most so many items. A script model scores the chains of documents with so many sentences.
  scoring.split: Make `evaluate` score the held-out `valid` or `test` part of the training corpus.

skip-thought:
  model.embedding_size: The width of the word vectors.
  model.hidden_size: The width of a sentence's vector, and of each decoder.
  model.bidirectional: Each direction gives half of the vector.
  model.dropout: The dropout rate.
  model.output: The softmax, `adaptive` or `full`.
  model.cutoffs: The ranks at which the adaptive softmax's clusters start.

script:
  model.kind: "`unigram`, `pmi`, `bigram` or `lstm`."
  model.window: Events at most so far apart make a pair, which counts as 1 over the distance.
  model.smoothing: Added to a pair's observed and expected counts, which draws a rare pair's lift towards 1.
  model.weight: The exponent of the pairs' lifts.
  model.embedding_size: The width of the vectors of events and cues.
  model.hidden_size: The width of the LSTM. The one that reads later events has half.
  model.dropout: The dropout rate.
  model.cues: Also read the arguments, the other characters' events and the ends of sentences.
  model.embeddings: A Hugging Face model or folder, whose word embeddings the LSTM starts from.
  ranking.top: The next events to list for each character, up to 100.
  ranking.lift_weight: List by probability × lift to this power. 0 lists the likeliest.
  scoring.min_events: Score only chains with so many events.
  scoring.only_animate: Score only the chains of people and animals.

sweeps:
  search: "`grid`, `random` or `optuna`. The default is `grid` if every dimension is one, and else `random`."
  trials: The most trainings (`--trials`), rounded down to whole points, up to 10,000. The default is the whole grid, or 20 points.
  minutes: After so long (`--minutes`), trials stop and the best finished point wins, which favours fast ones.
  seeds: Trainings of each point (`--seeds`), from `--seed` up.
  metric: By default `accuracy`, `strict_bleu`, `strict_event_accuracy` or `last_recall_at_50`. A wrong name gets the list of the others, such as `loss`, `perplexity`, `rouge_l` and, with `scoring.ranked`, `mrr`.
  prune: Stop weak trials with ASHA.
  prune_after: Examples before the first comparison. The default is the first validation.
  checkpoint_seconds: The least time between a trial's stored checkpoints.

serving:
  serve_on: "`auto`, `cpu`, `cuda` or `cuda:N`."
  max_rows: Rows in a request.
  max_texts: Sentences and endings, over all rows.
  max_characters: Their characters.
  max_output_tokens: Rows × `max_tokens` × `beam_size` (or `consensus`, or `n_best` if sampling) × the model's networks, for each of `sentences`. `draws` add to the beam, and 20 characters that are read again count as a token.
