"""A next-sentence training, once its data is numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from modeling.checkpoints import Checkpoints
from modeling.metrics import text
from modeling.seeds import generator, seed_torch
from modeling.seq2seq.batches import Pairs
from modeling.seq2seq.decoding import DecodingConfig
from modeling.seq2seq.network import EncoderDecoder, NetworkConfig
from modeling.seq2seq.objective import NextObjective, target_counts
from modeling.training import Progress, train
from pipelines.next.config import NextConfig, ScoringConfig
from pipelines.next.encoding import item_pairs
from pipelines.next.model import NextModel, new_network
from pipelines.next.scoring import Scoring
from pipelines.next.systems import Item, Stage
from pipelines.parsing import load_parser
from pipelines.results import DataSummary, Result

WATCHED_ITEMS = 512  # The most validation items that are decoded for the learning curves.
WATCHED_SCORES = ("bleu", "unigram_precision", "length_ratio")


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
                partial(self._watch, stage, network, watched, config.decoding.no_repeat),
                sum(stage.target.length(item.target, vocabularies) for item in items),
            )
            checkpoints = Checkpoints(folder / stage.name)
            name = stage.name if len(stages) > 1 else None
            for progress in train(network, objective, config.training, config.seed, checkpoints):
                yield replace(progress, network=name, earlier_networks=number)

    def assess(self, config: NextConfig, device: torch.device, folder: Path) -> dict[str, float]:
        """Written text is not parsed, so no parser's model is needed here."""
        _, best = next(kept_models(self.untrained, config.model, device, folder))
        config = replace(config, scoring=ScoringConfig(recall_at=0))
        unused = load_parser(config.parser, config.corpus.language, device)
        result = Result(DataSummary())
        Scoring(best, config, np.empty(0), unused).add_to(result, "valid", self.valid)
        scores = result.scores["valid"]
        return {name: scores[name].value for name in config.selection_metrics}

    def _watch(
        self, stage: Stage, network: EncoderDecoder, items: list[Item], no_repeat: int
    ) -> dict[str, float]:
        """Greedy text, because a falling loss does not show outputs that shrink."""
        if stage.target.kind != "text":
            return {}
        model = replace(self.untrained, networks={stage.name: network})
        contexts = [stage.reads(item) for item in items]
        greedy = DecodingConfig(no_repeat=no_repeat)
        guesses = model.run_stage(stage, contexts, greedy, generator(0, "unused"))
        outputs, targets = [g[0].sentence.tokens for g in guesses], [i.target.tokens for i in items]
        sums = text.lenient_statistics(outputs, targets, model.vocabularies["text"]).sum(0)
        return {name: text.SCORES[name](sums) for name in WATCHED_SCORES}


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
