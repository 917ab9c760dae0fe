"""One next-sentence training: from the user's corpus to the pairs that the loop trains on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from modeling.errors import require
from pipelines.chores import Delegate, parsing
from pipelines.configuration import require_same
from pipelines.next.config import NextConfig
from pipelines.next.corpus import Unparsed
from pipelines.next.encoding import Encoded
from pipelines.next.learners import LEARNERS
from pipelines.next.model import NextModel
from pipelines.next.predictor import NextPredictor
from pipelines.next.splits import make_splits
from pipelines.next.systems import Item
from pipelines.overlap import Seen
from pipelines.parsing import load_parser
from pipelines.results import Regime, Result
from pipelines.sources import Sources
from pipelines.trainer import Prepared

CHECKPOINT_ITEMS = 2000  # Validation items whose perplexity chooses the checkpoint.


class NextTrainer:
    regime = None

    def __init__(
        self,
        config: NextConfig,
        sources: Sources,
        device: torch.device,
        start: NextPredictor | None,
    ) -> None:
        require(not config.scoring.split, "scoring.split is for `evaluate`; leave it out")
        if start:
            shape = (
                "system.name",
                "system.subwords",
                "corpus.language",
                "corpus.vocabulary_size",
                "model.",
            )
            require_same(config, start.config, shape, free=("model.dropout",))
            require_same(config, start.config, ("backbone.",), free=("backbone.frozen_layers",))
        self.parser_copy = (
            start.parser_copy if start and start.config.parser == config.parser else None
        )
        if config.parser.model and (folder := Path(config.parser.model).expanduser()).is_dir():
            config = replace(config, parser=replace(config.parser, model=str(folder.resolve())))
        self.system = config.system.design
        self.learner = LEARNERS[self.system.family](config, start.model if start else None)
        self.config, self.device, self.start = self.learner.config, device, start
        self.parser = (
            start.parser
            if start and self.parser_copy
            else load_parser(config.parser, config.corpus.language, device)
        )
        seen = start.seen if start else Seen()
        self.splits = make_splits(sources, config.corpus, config.split, config.scoring.limit, seen)
        self.summary = self.splits.summary

        parts = [self.splits.train, *self.splits.scored.values()]
        parses_output = config.scoring.events and self.system.writes == "text"
        parses_data = config.parses_items and any(part.corpus.needs_parser for part in parts)
        self.revisions = {"parser": self.parser.identity} if parses_output or parses_data else {}
        self.revisions |= self.learner.revisions

    def check_bundle(self) -> None:
        if self.system.reads_events:  # Gold trees train without the parser that it must hold.
            _ = self.parser.identity

    def preprocess(self, delegate: Delegate | None = None) -> None:
        if delegate and "parser" in self.revisions:
            delegate(parsing(self.parser, self._unparsed()))
        if "events" in self.system.kinds:
            self.splits.train.corpus.parse(self.parser)
        for kind, vocabulary in self.learner.untrained(self._encoded).vocabularies.items():
            if vocabulary.words:  # A language model brings its own.
                self.summary.counts[f"{kind}_vocabulary"] = len(vocabulary.words)
        if "events" in self.system.kinds:
            encoded = self._encoded["events"]
            require(bool(encoded.commonest_events), "the training data holds no events")
            without = int((encoded.first_event_lengths == 0).sum())
            self.summary.count(
                "train_sentences_without_event",
                without,
                "training sentences have no event, and are no target for a network of events.",
            )
        for split, items in self._items.items():
            self.summary.counts[f"{split}_documents"] = len({item.document for item in items})

    def prepare(self) -> Prepared:
        checked = self.splits.scored["valid"].sample(self._items["valid"], CHECKPOINT_ITEMS)
        return self.learner.prepare(self.splits.train, self._encoded, checked)

    def kept(self, folder: Path) -> Iterator[tuple[str, NextPredictor]]:
        for name, model in self.learner.kept(self._encoded, self.device, folder):
            yield name, self._predictor(model)

    def score(self, predictor: NextPredictor) -> Result:
        result = Result(self.summary)
        for split, items in self._items.items():
            predictor.add_scores(result, split, items)
            self.splits.scored[split].score_files(result, split, self.config.selection_metrics[0])
        return result

    def _unparsed(self) -> Iterator[Unparsed]:
        """What `preprocess` would parse."""
        whole = self.splits.train.corpus if "events" in self.system.kinds else None
        if whole:
            yield from whole.unparsed(self.parser)
        for part in self.splits.scored.values():
            if part.corpus is not whole:
                wanted = part.sampled(self.config.scoring.limit).members
                yield from part.corpus.unparsed(self.parser, wanted)

    @cached_property
    def _encoded(self) -> dict[str, Encoded]:
        train, kinds = self.splits.train, self.system.kinds
        return {kind: self.learner.encode(train, kind, self.parser) for kind in kinds}

    @cached_property
    def _items(self) -> dict[str, list[Item]]:
        config = self.config
        parser = self.parser if config.parses_items else None
        return {
            split: part.items(config.scoring.limit, config.system.context, parser)
            for split, part in self.splits.scored.items()
        }

    def _predictor(self, model: NextModel) -> NextPredictor:
        written = self._encoded[self.system.writes]
        learns, boilerplate = self.system.learns, np.array(written.boilerplate, np.int64)
        seen = [self.splits.seen] if learns else []
        regimes = [self.splits.train.corpus.regime] if learns else []
        if self.start:
            seen.append(self.start.seen)
            regimes.append(self.start.learnt_from)
            boilerplate = np.union1d(boilerplate, self.start.boilerplate)
        return NextPredictor(
            self.config,
            self.device,
            model,
            self.revisions.get("parser"),
            Seen.join(seen),
            boilerplate,
            parser_copy=self.parser_copy,
            learnt_from=Regime.joint(*regimes),
        )
