"""One next-sentence training: from the user's corpus to the pairs that the loop trains on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from modeling.devices import has_bfloat16
from modeling.errors import require
from modeling.training.loop import Progress
from pipelines.configuration import require_same
from pipelines.data.corpus.encoding import EncodedCorpus, item_pairs, training_pairs
from pipelines.data.corpus.shards import Unparsed
from pipelines.data.overlap import SeenData
from pipelines.data.parsing import Parser
from pipelines.data.parsing.job import parsing_job
from pipelines.data.sources import Sources
from pipelines.results import DataSummary, Result
from pipelines.shards import Executor
from pipelines.store.model_parser import ModelParser
from pipelines.tasks.corpus_task import CorpusTrainer
from pipelines.tasks.next.config import NextConfig
from pipelines.tasks.next.families.base import NextModel, TrainingPairs
from pipelines.tasks.next.families.registry import family_for
from pipelines.tasks.next.predictor import NextPredictor
from pipelines.tasks.next.reranker import RerankConfig, load_reranker

# What a training must share with the model of --init-from.
FIXED = (
    *("system.name", "system.subwords", "corpus.language", "corpus.vocabulary_size"),
    *("model.", "backbone."),
)


@dataclass(frozen=True)
class NextTrainingData:
    untrained: NextModel
    pairs: TrainingPairs
    rerank: RerankConfig  # Pinned, which a trial's own settings are not.

    def fit(self, config: NextConfig, device: torch.device, folder: Path) -> Iterator[Progress]:
        return self.untrained.fit(self.pairs, config, device, folder)

    def validation_scores(
        self, config: NextConfig, device: torch.device, folder: Path
    ) -> dict[str, float]:
        """Return the metrics that a sweep chooses by. No output's events are scored."""
        _, best = next(self.untrained.kept_checkpoints(config, device, folder))
        scoring = replace(
            config.scoring, events=False, recall_at=0, ranked=config.scoring.ranked or 0
        )
        config, result = replace(config, scoring=scoring), Result(DataSummary())
        parser = ModelParser(config.parser, config.corpus.language, device)
        predictor = NextPredictor(
            config,
            device,
            best,
            parser,
            SeenData(),
            np.empty(0),
            reranker=load_reranker(self.rerank, device),
        )
        predictor.score_split(result, "valid", self.pairs.valid)
        scores = result.scores["valid"]
        return {name: scores[name].value for name in config.selection_metrics if name in scores}


class NextTrainer(CorpusTrainer[NextConfig, NextPredictor]):
    parser: Parser

    def __init__(
        self,
        config: NextConfig,
        sources: Sources,
        device: torch.device,
        start: NextPredictor | None,
    ) -> None:
        if start:
            free = "model.dropout", "backbone.frozen_layers", *config.unused_keys()
            require_same(config, start.config, FIXED, free)
        self.model_parser = ModelParser.to_train(
            config.parser, config.corpus.language, device, start.model_parser if start else None
        )
        config, self.parser = (
            replace(config, parser=self.model_parser.config),
            self.model_parser.parser,
        )
        self.system = config.system.spec
        self.initial = family_for(config).initial(config, start.model if start else None)
        if start and start.config.rerank == config.rerank:  # It may exist only inside that model.
            self.reranker = start.reranker
        else:
            config = replace(config, rerank=config.rerank.pinned())
            self.reranker = load_reranker(config.rerank, device)
        seen = self.reranker.seen if self.reranker else SeenData()
        super().__init__(self.initial.pin(config), sources, device, start, seen)

        parts = [self.splits.train, *self.splits.scored.values()]
        parses_output = config.scoring.events and self.system.writes == "text"
        parses_data = config.parses_items and any(part.corpus.needs_parser for part in parts)
        self.revisions = {"parser": self.parser.identity} if parses_output or parses_data else {}
        self.revisions |= self.initial.revisions
        self.revisions |= {"reranker": config.rerank.model} if config.rerank.model else {}

    def check_bundle(self) -> None:
        if self.system.reads_events:  # Gold trees train without the parser that it must hold.
            _ = self.parser.identity

    def preprocess(self, executor: Executor | None = None) -> None:
        if executor and "parser" in self.revisions:
            executor(parsing_job(self.parser, self._unparsed()))
        if "events" in self.system.kinds:
            self.splits.train.corpus.parse(self.parser)
        for kind, vocabulary in self.initial.with_counts(self._encoded).vocabularies.items():
            if vocabulary.words:  # A language model brings its own.
                self.summary.counts[f"{kind}_vocabulary"] = len(vocabulary.words)
        if "events" in self.system.kinds:
            encoded = self._encoded["events"]
            require(bool(encoded.most_common_events), "the training data holds no events")
            without = int((encoded.first_event_lengths == 0).sum())
            self.summary.count(
                "train_sentences_without_event",
                without,
                "training sentences have no event, and are no target for a network of events.",
            )
        self._count_documents()

    def prepare(self) -> NextTrainingData:
        valid = self._checkpoint_items()
        model, context, pairs = self._untrained, self.config.system.context, {}
        vocabularies = {kind: corpus.vocabulary for kind, corpus in self._encoded.items()}
        for stage in model.trained_stages:
            pairs[stage.name] = training_pairs(stage, context, self.splits.train, self._encoded)
            usable, _ = item_pairs(stage, valid, vocabularies)
            for split, count in (("training", len(pairs[stage.name])), ("validation", len(usable))):
                require(count > 0, f"no {split} target has an event; give more text")
        return NextTrainingData(
            model, TrainingPairs(pairs, vocabularies, valid), self.config.rerank
        )

    def kept_checkpoints(self, folder: Path) -> Iterator[tuple[str, NextPredictor]]:
        seen, regime = self._provenance(self.system.learns)
        boilerplate = np.array(self._encoded[self.system.writes].boilerplate, np.int64)
        if self.start:
            boilerplate = np.union1d(boilerplate, self.start.boilerplate)
        config, device = self.config, self.device
        if not has_bfloat16(device):  # Then no other machine rounds more than this one.
            config = replace(config, decoding=replace(config.decoding, bfloat16=False))
        parser = replace(self.model_parser, parsed_by=self.revisions.get("parser"))
        for name, model in self._untrained.kept_checkpoints(config, device, folder):
            yield (
                name,
                NextPredictor(
                    config, device, model, parser, seen, boilerplate, regime, self.reranker
                ),
            )

    def _unparsed(self) -> Iterator[Unparsed]:
        """Yield the shards that `preprocess` would parse."""
        train = self.splits.train.corpus if "events" in self.system.kinds else None
        if train:
            yield from train.unparsed(self.parser)
        for part in self.splits.scored.values():
            if part.corpus is not train:
                mask = part.sampled(self.config.scoring.limit).members
                yield from part.corpus.unparsed(self.parser, mask)

    @cached_property
    def _encoded(self) -> dict[str, EncodedCorpus]:
        train, kinds = self.splits.train, self.system.kinds
        return {kind: self.initial.encode(self.config, train, kind, self.parser) for kind in kinds}

    @cached_property
    def _untrained(self) -> NextModel:
        counted = self.initial.with_counts(self._encoded)
        return counted.with_documents(self.config, self.splits.train)
