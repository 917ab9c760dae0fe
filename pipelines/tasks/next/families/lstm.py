"""The family of the paper's LSTM encoder-decoders, and its two baselines, which have no network."""

import json
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from modeling.files import save_json, save_tensors
from modeling.metrics import bootstrap, text
from modeling.metrics.intervals import Estimate, with_reference
from modeling.seeds import seed_torch, seeded_rng
from modeling.seq2seq.decoding import DecodingConfig, decode
from modeling.seq2seq.network import EncoderDecoder, NetworkConfig
from modeling.seq2seq.objective import NextObjective, log_likelihoods, target_counts
from modeling.text.batches import Spans
from modeling.text.events import Event
from modeling.text.subwords import vocabulary_of
from modeling.text.vocabulary import UNKNOWN_WORD, Vocabulary
from modeling.training.checkpoints import Checkpoints
from modeling.training.loop import Progress, train
from pipelines.data.corpus.encoding import EncodedCorpus, item_pairs
from pipelines.data.corpus.sequences import FIRST_EVENT, Item, Sentence, Stage
from pipelines.data.corpus.subsets import CorpusSubset
from pipelines.data.parsing.parser import Parser
from pipelines.migrations import migrate_vocabulary
from pipelines.protocols import StoredModel
from pipelines.store.model_folder import VOCABULARY, WEIGHTS
from pipelines.tasks.next.config import NextConfig
from pipelines.tasks.next.families.base import NextModel, SentenceHypothesis, TrainingPairs
from pipelines.tasks.next.likelihood import Likelihood, stage_likelihoods

WATCHED_ITEMS = 512  # The most validation items that are decoded for the learning curves.
WATCHED_SCORES = ("strict_bleu", "strict_unigram_precision", "length_ratio")


def new_network(
    stage: Stage, config: NetworkConfig, vocabularies: Mapping[str, Vocabulary]
) -> EncoderDecoder:
    if stage.realises:
        config = replace(config, attention=False, pointer=False)
    sizes = (len(vocabularies[view.kind]) for view in (stage.source, stage.target))
    return EncoderDecoder(config, *sizes)


@dataclass(frozen=True)
class LstmModel(NextModel):
    networks: Mapping[str, EncoderDecoder]  # By the name of their stage.
    most_common_events: Sequence[Event] = ()

    @classmethod
    def initial(cls, config: NextConfig, start: NextModel | None) -> Self:
        if not isinstance(start, LstmModel):
            return cls(config.system.spec, {}, {})
        networks = {name: deepcopy(network).cpu() for name, network in start.networks.items()}
        return cls(config.system.spec, start.vocabularies, networks)

    def encode(
        self, config: NextConfig, train: CorpusSubset, kind: str, parser: Parser
    ) -> EncodedCorpus:
        subwords = config.system.subwords if self.system.has_text_lstm else None
        return EncodedCorpus.of(train, kind, parser, self.vocabularies.get(kind), subwords)

    def with_counts(self, encoded: Mapping[str, EncodedCorpus]) -> Self:
        vocabularies = {kind: corpus.vocabulary for kind, corpus in encoded.items()}
        events = () if self.system.stages else encoded[self.system.writes].most_common_events
        return replace(self, vocabularies=vocabularies, most_common_events=events)

    def fit(
        self, data: TrainingPairs, config: NextConfig, device: torch.device, folder: Path
    ) -> Iterator[Progress]:
        stages, vocabularies = self.system.stages, self.vocabularies
        for number, stage in enumerate(stages):
            pairs = data.pairs[stage.name]
            items, valid = item_pairs(stage, data.valid, vocabularies)
            seed_torch(config.seed, "weights")
            network = new_network(stage, config.model, vocabularies).to(device)
            if self.networks:
                network.load_state_dict(self.networks[stage.name].state_dict())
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

    def kept_checkpoints(
        self, config: NextConfig, device: torch.device, folder: Path
    ) -> Iterator[tuple[str, Self]]:
        stages = self.system.stages
        if not stages:
            yield "baseline", self
        stores = [Checkpoints(folder / stage.name) for stage in stages]
        for steps in zip(*(store.best_steps() for store in stores), strict=False):
            networks = {}
            for stage, store, step in zip(stages, stores, steps, strict=True):
                networks[stage.name] = new_network(stage, config.model, self.vocabularies).to(
                    device
                )
                networks[stage.name].load_state_dict(store.weights(step))
            yield "-".join(f"step-{step}" for step in steps), replace(self, networks=networks)

    @classmethod
    def load(cls, config: NextConfig, stored: StoredModel) -> Self:
        system = config.system.spec
        content = migrate_vocabulary(json.loads((stored.folder / VOCABULARY).read_bytes()))
        words, merges = content["words"], content["merges"]
        vocabularies = {kind: vocabulary_of(words[kind], merges[kind]) for kind in system.kinds}
        networks = {
            stage.name: new_network(stage, config.model, vocabularies) for stage in system.stages
        }
        weights = load_file(stored.folder / WEIGHTS)
        nn.ModuleDict(networks).to(stored.device).load_state_dict(weights)
        events = [Event.of(slots) for slots in content["commonest_events"]]
        return cls(system, vocabularies, networks, events)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        save_tensors(folder / WEIGHTS, nn.ModuleDict(self.networks).state_dict())
        stored = {
            "words": {kind: vocabulary.words for kind, vocabulary in self.vocabularies.items()},
            "merges": {kind: vocabulary.merges for kind, vocabulary in self.vocabularies.items()},
            "commonest_events": [event.slots for event in self.most_common_events],
        }
        save_json(folder / VOCABULARY, stored)
        return {}

    @property
    def requirements(self) -> list[str]:
        spells = any(vocabulary.merges is not None for vocabulary in self.vocabularies.values())
        return ["tokenizers"] if spells else []

    def generate(
        self,
        contexts: Sequence[Sequence[Sentence]],
        config: DecodingConfig,
        rng: np.random.Generator,
    ) -> list[list[SentenceHypothesis]]:
        if self.system.is_baseline:
            return [self._baseline(context, config) for context in contexts]
        *earlier, last = self.system.stages
        for stage in earlier:
            guesses = self.run_stage(stage, contexts, replace(config, n_best=1), rng)
            contexts = [[best.sentence] for (best,) in guesses]
        return self.run_stage(last, contexts, config, rng)

    def log_likelihoods(
        self, contexts: Sequence[Sequence[Sentence]], endings: Sequence[Sequence[Sentence]]
    ) -> list[list[Likelihood]]:
        """By the first network, the only one that reads the context."""
        stage = self.system.stages[0]
        network = self.networks[stage.name]
        return stage_likelihoods(stage, network, self.vocabularies, contexts, endings)

    def perplexities(self, items: Sequence[Item]) -> dict[str, Estimate]:
        scores, stages = {}, self.system.stages
        for stage in stages:
            usable, pairs = item_pairs(stage, items, self.vocabularies)
            if usable:
                name = "perplexity" if len(stages) == 1 else f"{stage.name}_network_perplexity"
                perplexity = bootstrap.perplexity(
                    log_likelihoods(self.networks[stage.name], pairs),
                    np.array(
                        [stage.target.length(one.target, self.vocabularies) for one in usable]
                    ),
                    [item.document for item in usable],
                )
                # Over other words it would be the perplexity of another task. All subwords agree.
                vocabulary = self.vocabularies[stage.target.kind]
                task: object = vocabulary.words, pairs.target.tokens.tolist()
                if vocabulary.merges is not None:
                    task = [item.target.tokens for item in usable]
                scores[name] = with_reference(task, perplexity)
        return scores

    def tokens_in(self, sentence: Sentence) -> int:
        return len(self.vocabularies["text"].encode(sentence.tokens))

    def stopping_at_first_event(self) -> "NextModel":
        if self.system.writes != "events":
            return self
        stages = tuple(replace(stage, target=FIRST_EVENT) for stage in self.system.stages)
        return replace(self, system=replace(self.system, stages=stages))

    def run_stage(
        self,
        stage: Stage,
        contexts: Sequence[Sequence[Sentence]],
        config: DecodingConfig,
        rng: np.random.Generator,
    ) -> list[list[SentenceHypothesis]]:
        if stage.target.kind == "events":
            config = replace(config, min_tokens=0, no_repeat=0)
        sources = Spans.of(stage.source.encode(context, self.vocabularies) for context in contexts)
        return [
            [
                SentenceHypothesis(
                    stage.target.decode(h.tokens, self.vocabularies), h.log_probability
                )
                for h in found
            ]
            or [SentenceHypothesis(Sentence(), None)]
            for found in decode(
                self.networks[stage.name], sources, stage.target.grammar, config, rng
            )
        ]

    def _baseline(
        self, context: Sequence[Sentence], config: DecodingConfig
    ) -> list[SentenceHypothesis]:
        """Some corpora, such as WikiText, come with `<unk>` in them."""
        barred = set() if config.unknown else {UNKNOWN_WORD}
        if self.system.writes == "text":
            return [
                SentenceHypothesis(
                    Sentence([w for w in context[-1].tokens if w not in barred]), None
                )
            ]
        events = [event for event in self.most_common_events if barred.isdisjoint(event.slots)]
        sentences = [Sentence(events=[event]) for event in events[: config.n_best]]
        return [SentenceHypothesis(sentence, None) for sentence in sentences or [Sentence()]]

    def _watch(
        self, stage: Stage, network: EncoderDecoder, items: list[Item], decoding: DecodingConfig
    ) -> dict[str, float]:
        """Greedy text, because a falling loss does not show outputs that shrink."""
        if stage.target.kind != "text":
            return {}
        model = replace(self, networks={stage.name: network})
        contexts = [stage.reads(item) for item in items]
        greedy = DecodingConfig(no_repeat=decoding.no_repeat, unknown=decoding.unknown)
        guesses = model.run_stage(stage, contexts, greedy, seeded_rng(0, "unused"))
        outputs, targets = [g[0].sentence.tokens for g in guesses], [i.target.tokens for i in items]
        sums = text.strict_statistics(outputs, targets).sum(0)
        return {name: text.SCORES[name.removeprefix("strict_")](sums) for name in WATCHED_SCORES}
