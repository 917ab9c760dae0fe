"""One next-sentence training: from the user's corpus to the pairs that the loop trains on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from modeling.checkpoints import Checkpoints
from modeling.errors import require
from modeling.metrics import text
from modeling.seeds import generator, seed_torch
from modeling.seq2seq.decoding import DecodingConfig
from modeling.seq2seq.network import EncoderDecoder
from modeling.seq2seq.objective import NextObjective, target_counts
from modeling.training import Progress, train
from modeling.vocabulary import Vocabulary
from pipelines.configuration import require_same
from pipelines.next.config import NextConfig
from pipelines.next.encoding import Encoded, item_pairs, training_pairs
from pipelines.next.model import NextModel, new_network
from pipelines.next.predictor import NextPredictor
from pipelines.next.splits import make_splits
from pipelines.next.systems import Item, Stage
from pipelines.parsing import load_parser
from pipelines.results import Result
from pipelines.sources import Sources

CHECKPOINT_ITEMS = 2000  # Validation items whose perplexity chooses the checkpoint.
WATCHED_ITEMS = 512  # The most of them that are decoded for the learning curves.
WATCHED_SCORES = ("bleu", "unigram_precision", "length_ratio")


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
            shape = ("system.name", "corpus.language", "corpus.vocabulary_size", "model.")
            require_same(config, start.config, shape, free=("model.dropout",))
        if config.parser.model and (folder := Path(config.parser.model).expanduser()).is_dir():
            config = replace(config, parser=replace(config.parser, model=str(folder.resolve())))
        self.config, self.device, self.start = config, device, start
        self.system = config.system.design
        self.parser = load_parser(config.parser, config.corpus.language, device)
        self.splits = make_splits(sources, config.corpus, config.split, config.scoring.limit)
        self.summary = self.splits.summary

        parts = [self.splits.train, *self.splits.scored.values()]
        parses_output = config.scoring.events and self.system.writes == "text"
        parses_data = config.parses_items and any(part.corpus.needs_parser for part in parts)
        self.revisions = {"parser": self.parser.identity} if parses_output or parses_data else {}
        if start:
            for split, part in self.splits.scored.items():
                start.note_overlap(part, split, self.summary)

    def preprocess(self) -> None:
        if "events" in self.system.kinds:
            self.splits.train.corpus.parse(self.parser)
        for kind, vocabulary in self._vocabularies.items():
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

    def fit(self, folder: Path) -> Iterator[Progress]:
        config, stages = self.config, self.system.stages
        for stage in stages:
            pairs = training_pairs(stage, config.system.context, self.splits.train, self._encoded)
            items, valid = item_pairs(
                stage, self._items["valid"][:CHECKPOINT_ITEMS], self._vocabularies
            )
            for split, count in (("training", len(pairs)), ("validation", len(valid))):
                require(count > 0, f"no {split} target has an event; give more text")
            network = self._network(stage)
            if self.start:
                network.load_state_dict(self.start.model.networks[stage.name].state_dict())
            else:
                words = len(self._vocabularies[stage.target.kind])
                network.output.start_from(target_counts(pairs, words))
            objective = NextObjective(
                network,
                pairs,
                valid,
                config.training.batch_size,
                config.batches.by_length,
                config.seed,
                partial(self._watch, stage, network, items[:: 1 + len(items) // WATCHED_ITEMS]),
            )
            checkpoints = Checkpoints(folder / stage.name)
            for progress in train(network, objective, config.training, config.seed, checkpoints):
                yield replace(progress, network=stage.name if len(stages) > 1 else None)

    def kept(self, folder: Path) -> Iterator[tuple[str, NextPredictor]]:
        stages = self.system.stages
        if not stages:
            yield "baseline", self._predictor({})
        stores = [Checkpoints(folder / stage.name) for stage in stages]
        for steps in zip(*(store.best_steps() for store in stores), strict=False):
            networks = {}
            for stage, store, step in zip(stages, stores, steps, strict=True):
                networks[stage.name] = self._network(stage)
                networks[stage.name].load_state_dict(store.weights(step))
            yield "-".join(f"step-{step}" for step in steps), self._predictor(networks)

    def score(self, predictor: NextPredictor) -> Result:
        result = Result(self.summary)
        for split, items in self._items.items():
            predictor.add_scores(result, split, items)
        return result

    @cached_property
    def _encoded(self) -> dict[str, Encoded]:
        inherited = self.start.model.vocabularies if self.start else {}
        return {
            kind: Encoded.of(self.splits.train, kind, self.parser, inherited.get(kind))
            for kind in self.system.kinds
        }

    @cached_property
    def _vocabularies(self) -> dict[str, Vocabulary]:
        return {kind: encoded.vocabulary for kind, encoded in self._encoded.items()}

    @cached_property
    def _items(self) -> dict[str, list[Item]]:
        config = self.config
        parser = self.parser if config.parses_items else None
        return {
            split: part.items(config.scoring.limit, config.system.context, parser)
            for split, part in self.splits.scored.items()
        }

    def _network(self, stage: Stage) -> EncoderDecoder:
        seed_torch(self.config.seed, "weights")
        return new_network(stage, self.config.model, self._vocabularies).to(self.device)

    def _watch(self, stage: Stage, network: EncoderDecoder, items: list[Item]) -> dict[str, float]:
        """Greedy text, because a falling loss does not show outputs that shrink."""
        if stage.target.kind != "text":
            return {}
        model = NextModel(self.system, self._vocabularies, {stage.name: network})
        contexts = [stage.reads(item) for item in items]
        greedy = DecodingConfig(no_repeat=self.config.decoding.no_repeat)
        guesses = model.run_stage(stage, contexts, greedy, generator(0, "unused"))
        outputs, targets = [g[0].sentence.tokens for g in guesses], [i.target.tokens for i in items]
        sums = text.lenient_statistics(outputs, targets, self._vocabularies["text"]).sum(0)
        return {name: text.SCORES[name](sums) for name in WATCHED_SCORES}

    def _predictor(self, networks: dict[str, EncoderDecoder]) -> NextPredictor:
        written = self._encoded[self.system.writes]
        commonest = () if self.system.stages else written.commonest_events
        seen = {
            "trained_on": self.splits.train.keys,
            "chosen_on": self.splits.scored["valid"].keys,
            "boilerplate": np.array(written.boilerplate, np.int64),
        }
        if self.start:
            seen = {
                name: np.union1d(keys, getattr(self.start, name)) for name, keys in seen.items()
            }
        model = NextModel(self.system, self._vocabularies, networks, commonest)
        return NextPredictor(self.config, self.device, model, self.revisions.get("parser"), **seen)
