"""How the LSTMs are trained, and the baselines counted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from modeling.checkpoints import Checkpoints
from modeling.errors import require
from modeling.files import weights_on_host
from modeling.metrics import text
from modeling.seeds import generator, seed_torch
from modeling.seq2seq.batches import Pairs
from modeling.seq2seq.decoding import DecodingConfig
from modeling.seq2seq.network import EncoderDecoder, NetworkConfig
from modeling.seq2seq.objective import NextObjective, target_counts
from modeling.training import Progress, train
from pipelines.next.config import NextConfig
from pipelines.next.encoding import Encoded, item_pairs, training_pairs
from pipelines.next.model import NextModel, new_network
from pipelines.next.parts import Part
from pipelines.next.scoring import selection_scores
from pipelines.next.systems import Item, Stage
from pipelines.parsing import Parser

WATCHED_ITEMS = 512  # The most validation items that are decoded for the learning curves.
WATCHED_SCORES = ("strict_bleu", "strict_unigram_precision", "length_ratio")


class LstmLearner:
    def __init__(self, config: NextConfig, start: NextModel | None) -> None:
        self.config, self.start, self.system = config, start, config.system.design
        self.revisions: dict[str, str] = {}

    @staticmethod
    def load(
        folder: Path, header: Mapping[str, Any], config: NextConfig, device: torch.device
    ) -> NextModel:
        return NextModel.load(folder, config.system.design, config.model, device)

    def encode(self, part: Part, kind: str, parser: Parser) -> Encoded:
        inherited = self.start.vocabularies[kind] if self.start else None
        return Encoded.of(part, kind, parser, inherited, self.config.system.subwords)

    def untrained(self, encoded: Mapping[str, Encoded]) -> NextModel:
        """All that is learnt by counting."""
        vocabularies = {kind: one.vocabulary for kind, one in encoded.items()}
        commonest = () if self.system.stages else encoded[self.system.writes].commonest_events
        return NextModel(self.system, vocabularies, {}, commonest)

    def prepare(
        self, part: Part, encoded: Mapping[str, Encoded], valid: list[Item]
    ) -> "PreparedNext":
        untrained, context, pairs = self.untrained(encoded), self.config.system.context, {}
        for stage in self.system.stages:
            pairs[stage.name] = training_pairs(stage, context, part, encoded)
            usable, _ = item_pairs(stage, valid, untrained.vocabularies)
            for split, count in (("training", len(pairs[stage.name])), ("validation", len(usable))):
                require(count > 0, f"no {split} target has an event; give more text")
        start = self.start.networks if self.start else {}
        weights = {name: weights_on_host(network) for name, network in start.items()}
        return PreparedNext(untrained, pairs, valid, weights)

    def kept(
        self, encoded: Mapping[str, Encoded], device: torch.device, folder: Path
    ) -> Iterator[tuple[str, NextModel]]:
        return kept_models(self.untrained(encoded), self.config.model, device, folder)


@dataclass(frozen=True)
class PreparedNext:
    untrained: NextModel
    pairs: Mapping[str, Pairs]  # By the name of their stage, as are the weights to start from.
    valid: list[Item]
    start: Mapping[str, Mapping[str, Tensor]]

    def fit(self, config: NextConfig, device: torch.device, folder: Path) -> Iterator[Progress]:
        stages, vocabularies = self.untrained.system.stages, self.untrained.vocabularies
        for number, stage in enumerate(stages):
            pairs = self.pairs[stage.name]
            items, valid = item_pairs(stage, self.valid, vocabularies)
            seed_torch(config.seed, "weights")
            network = new_network(stage, config.model, vocabularies).to(device)
            if self.start:
                network.load_state_dict(self.start[stage.name])
            else:
                words = len(vocabularies[stage.target.kind])
                network.output.start_from(target_counts(pairs, words))
            watched = items[:: 1 + len(items) // WATCHED_ITEMS]
            objective = NextObjective(
                network,
                pairs,
                valid,
                config.training.batch_size,
                config.batches.by_length,
                config.seed,
                partial(self._watch, stage, network, watched, config.decoding),
                sum(stage.target.length(item.target, vocabularies) for item in items),
            )
            checkpoints = Checkpoints(folder / stage.name)
            name = stage.name if len(stages) > 1 else None
            for progress in train(network, objective, config.training, config.seed, checkpoints):
                yield replace(progress, network=name, earlier_networks=number)

    def assess(self, config: NextConfig, device: torch.device, folder: Path) -> dict[str, float]:
        _, best = next(kept_models(self.untrained, config.model, device, folder))
        return selection_scores(best, config, device, self.valid)

    def _watch(
        self, stage: Stage, network: EncoderDecoder, items: list[Item], decoding: DecodingConfig
    ) -> dict[str, float]:
        """Greedy text, because a falling loss does not show outputs that shrink."""
        if stage.target.kind != "text":
            return {}
        model = replace(self.untrained, networks={stage.name: network})
        contexts = [stage.reads(item) for item in items]
        greedy = DecodingConfig(no_repeat=decoding.no_repeat, unknown=decoding.unknown)
        guesses = model.run_stage(stage, contexts, greedy, generator(0, "unused"))
        outputs, targets = [g[0].sentence.tokens for g in guesses], [i.target.tokens for i in items]
        sums = text.strict_statistics(outputs, targets).sum(0)
        return {name: text.SCORES[name.removeprefix("strict_")](sums) for name in WATCHED_SCORES}


def kept_models(
    untrained: NextModel, config: NetworkConfig, device: torch.device, folder: Path
) -> Iterator[tuple[str, NextModel]]:
    """The kept checkpoints with their names, the best first."""
    stages = untrained.system.stages
    if not stages:
        yield "baseline", untrained
    stores = [Checkpoints(folder / stage.name) for stage in stages]
    for steps in zip(*(store.best_steps() for store in stores), strict=False):
        networks = {}
        for stage, store, step in zip(stages, stores, steps, strict=True):
            networks[stage.name] = new_network(stage, config, untrained.vocabularies).to(device)
            networks[stage.name].load_state_dict(store.weights(step))
        yield "-".join(f"step-{step}" for step in steps), replace(untrained, networks=networks)
