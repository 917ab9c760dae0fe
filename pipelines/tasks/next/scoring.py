"""A model's scores on items, and its predictions to read."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from modeling.metrics import bootstrap, text
from modeling.metrics.events import event_scores
from modeling.metrics.intervals import Estimate
from modeling.seeds import seeded_rng
from modeling.seq2seq.decoding import DecodingConfig
from modeling.text.events import Event
from pipelines.data.corpus.boilerplate import template
from pipelines.data.corpus.sequences import Item, Sentence
from pipelines.data.parsing import Parser, extract_events, load_parser
from pipelines.data.tokenizer import Tokenizer
from pipelines.results import MAX_SAMPLES, DataSummary, Result, evenly_spaced
from pipelines.tasks.next.config import NextConfig, ScoringConfig
from pipelines.tasks.next.families.base import NextModel, SentenceHypothesis


class Outputs(NamedTuple):
    items: Sequence[Item]
    best: Sequence[Sentence]


class Scoring:
    def __init__(
        self, model: NextModel, config: NextConfig, boilerplate: np.ndarray, parser: Parser
    ) -> None:
        self.model, self.config = model, config
        self.boilerplate, self.parser = boilerplate, parser
        self.vocabulary = model.vocabularies[model.system.writes]

    def add_to(self, result: Result, split: str, items: Sequence[Item]) -> None:
        best = [guesses[0].sentence for guesses in self._guess(items, self.config.decoding)]
        documents = [item.document for item in items]
        if len(set(documents)) < bootstrap.MIN_DOCUMENTS:
            result.data.notes.append(
                f"The {split} data has too few documents to resample. Its intervals come from runs "
                "of sentences, and say nothing of other documents."
            )
        scores: dict[str, Estimate] = {}
        if self.model.system.writes == "text":
            targets = [item.target.tokens for item in items]
            recurring = np.isin([template(tokens) for tokens in targets], self.boilerplate)
            result.data.counts[f"{split}_boilerplate_targets"] = int(recurring.sum())
            result.tags["bleu_signature"] = text.signature()
            outputs = [sentence.tokens for sentence in best]
            scores |= text.text_scores(outputs, targets, documents, recurring, self.vocabulary)
        if self.config.scores_events:
            rows = [row for row, item in enumerate(items) if item.target.events]
            result.data.count(
                f"{split}_targets_without_event",
                len(items) - len(rows),
                f"{split} targets have no event, and are left out of the event scores.",
            )
            if rows:
                scores |= self._event_scores(
                    [items[row] for row in rows], [best[row] for row in rows]
                )
        result.scores[split] = scores | self.model.perplexities(items)
        result.outputs[split] = Outputs(items, best)
        sampled = evenly_spaced(len(items), MAX_SAMPLES)
        result.samples[split] = [self._sample(items[row], best[row]) for row in sampled]

    def _guess(
        self, items: Sequence[Item], decoding: DecodingConfig, model: NextModel | None = None
    ) -> list[list[SentenceHypothesis]]:
        rng = seeded_rng(decoding.seed, "sampling")
        return (model or self.model).decode([item.context for item in items], decoding, rng)

    def _event_scores(self, items: Sequence[Item], best: Sequence[Sentence]) -> dict[str, Estimate]:
        beams, width = None, self.config.scoring.recall_at
        if width:
            wide = replace(
                self.config.decoding, sample=False, consensus=0, beam_size=width, n_best=width
            )
            found = self._guess(items, wide, self.model.stopping_at_first_event())
            events = iter(self._first_events([one.sentence for beam in found for one in beam]))
            beams = [[event for _ in beam if (event := next(events))] for beam in found]
        truths, documents = [i.target.events[0] for i in items], [i.document for i in items]
        return event_scores(
            self._first_events(best), beams, width, truths, documents, self.vocabulary
        )

    def _first_events(self, sentences: Sequence[Sentence]) -> list[Event | None]:
        """Text is parsed, each distinct output once."""
        found = [sentence.events for sentence in sentences]
        if self.model.system.writes == "text":
            outputs = [
                tuple(sentence.tokens[: self.config.corpus.max_tokens]) for sentence in sentences
            ]
            distinct = list(dict.fromkeys(outputs))
            parsed = dict(
                zip(distinct, map(extract_events, self.parser.parse(distinct)), strict=True)
            )
            found = [parsed[tokens] for tokens in outputs]
        return [events[0] if events else None for events in found]

    def _sample(self, item: Item, guess: Sentence) -> dict[str, Any]:
        join = Tokenizer(self.config.corpus.language).join
        row = {
            "context": " ".join(join(sentence.tokens) for sentence in item.context),
            "target": join(item.target.tokens),
        }
        if self.model.system.writes == "text":
            return row | {"prediction": join(guess.tokens)}
        return row | {"target_events": _listed(item.target), "prediction": _listed(guess)}


def selection_scores(
    model: NextModel, config: NextConfig, device: torch.device, items: Sequence[Item]
) -> dict[str, float]:
    """Written text is not parsed, so no parser's model is needed here."""
    config = replace(config, scoring=ScoringConfig(recall_at=0))
    unused = load_parser(config.parser, config.corpus.language, device)
    result = Result(DataSummary())
    Scoring(model, config, np.empty(0), unused).add_to(result, "valid", items)
    return {name: result.scores["valid"][name].value for name in config.selection_metrics}


def _listed(sentence: Sentence) -> str:
    return json.dumps([event.slots for event in sentence.events], ensure_ascii=False)
