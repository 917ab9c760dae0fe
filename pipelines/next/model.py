"""A system with what it has learnt: from the sentences so far to guesses at the next."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from modeling.events import Event
from modeling.files import save_json, save_tensors
from modeling.metrics import bootstrap
from modeling.metrics.intervals import Estimate, measured_against
from modeling.seq2seq.batches import Spans
from modeling.seq2seq.consensus import by_consensus
from modeling.seq2seq.decoding import DecodingConfig, decode
from modeling.seq2seq.network import EncoderDecoder, NetworkConfig
from modeling.seq2seq.objective import log_likelihoods
from modeling.subwords import vocabulary_of
from modeling.vocabulary import UNKNOWN_WORD, Vocabulary
from pipelines.next.encoding import item_pairs
from pipelines.next.likelihood import Likelihood, stage_likelihoods
from pipelines.next.systems import FIRST_EVENT, Item, Sentence, Stage, System

WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.json"
SAMPLED_CONTEXTS = 512  # Whose samples are held at once.


class Guess(NamedTuple):
    sentence: Sentence
    score: float | None  # Its log-probability. A baseline has none.


def new_network(
    stage: Stage, config: NetworkConfig, vocabularies: Mapping[str, Vocabulary]
) -> EncoderDecoder:
    if stage.realises:
        config = replace(config, attention=False, pointer=False)
    sizes = (len(vocabularies[view.kind]) for view in (stage.source, stage.target))
    return EncoderDecoder(config, *sizes)


@dataclass(frozen=True)
class NextModel:
    system: System
    vocabularies: Mapping[str, Vocabulary]
    networks: Mapping[str, EncoderDecoder]  # By the name of their stage.
    commonest_events: Sequence[Event] = ()

    @classmethod
    def load(
        cls, folder: Path, system: System, config: NetworkConfig, device: torch.device
    ) -> "NextModel":
        stored = json.loads((folder / VOCABULARY).read_bytes())
        words, merges = stored["words"], stored.get("merges", {})
        vocabularies = {kind: vocabulary_of(words[kind], merges.get(kind)) for kind in system.kinds}
        networks = {stage.name: new_network(stage, config, vocabularies) for stage in system.stages}
        nn.ModuleDict(networks).to(device).load_state_dict(load_file(folder / WEIGHTS))
        events = [Event.of(slots) for slots in stored["commonest_events"]]
        return cls(system, vocabularies, networks, events)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        """As a predictor's. These networks are always held whole."""
        save_tensors(folder / WEIGHTS, nn.ModuleDict(self.networks).state_dict())
        stored = {
            "words": {kind: vocabulary.words for kind, vocabulary in self.vocabularies.items()},
            "merges": {kind: vocabulary.merges for kind, vocabulary in self.vocabularies.items()},
            "commonest_events": [event.slots for event in self.commonest_events],
        }
        save_json(folder / VOCABULARY, stored)
        return {}

    @property
    def requirements(self) -> list[str]:
        spells = any(vocabulary.merges is not None for vocabulary in self.vocabularies.values())
        return ["tokenizers"] if spells else []

    def guess(
        self,
        contexts: Sequence[Sequence[Sentence]],
        config: DecodingConfig,
        rng: np.random.Generator,
    ) -> list[list[Guess]]:
        """For each context, at least one and up to `n_best`."""
        if self.system.is_baseline:
            return [self._baseline(context, config) for context in contexts]
        if not config.seeks_consensus:
            return self.write(contexts, config, rng)
        sampling, agreed = replace(config, sample=True, n_best=config.consensus), []
        for start in range(0, len(contexts), SAMPLED_CONTEXTS):
            for drawn in self.write(contexts[start : start + SAMPLED_CONTEXTS], sampling, rng):
                ranked = by_consensus([one.sentence.tokens for one in drawn])
                agreed.append([drawn[number] for number in ranked[: config.n_best]])
        return agreed

    def write(
        self,
        contexts: Sequence[Sequence[Sentence]],
        config: DecodingConfig,
        rng: np.random.Generator,
    ) -> list[list[Guess]]:
        """By a beam or by sampling."""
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
                scores[name] = measured_against(task, perplexity)
        return scores

    def tokens_in(self, sentence: Sentence) -> int:
        """Of a text, as `decoding.max_tokens` counts them."""
        return len(self.vocabularies["text"].encode(sentence.tokens))

    def stopping_at_first_event(self) -> "NextModel":
        """Its beam holds different first events, and not one event with different sequels."""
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
    ) -> list[list[Guess]]:
        if stage.target.kind == "events":
            config = replace(config, min_tokens=0, no_repeat=0)
        sources = Spans.of(stage.source.encode(context, self.vocabularies) for context in contexts)
        return [
            [
                Guess(stage.target.decode(h.tokens, self.vocabularies), h.log_probability)
                for h in found
            ]
            or [Guess(Sentence(), None)]
            for found in decode(
                self.networks[stage.name], sources, stage.target.grammar, config, rng
            )
        ]

    def _baseline(self, context: Sequence[Sentence], config: DecodingConfig) -> list[Guess]:
        """Some corpora, such as WikiText, come with `<unk>` in them."""
        barred = set() if config.unknown else {UNKNOWN_WORD}
        if self.system.writes == "text":
            return [Guess(Sentence([w for w in context[-1].tokens if w not in barred]), None)]
        events = [event for event in self.commonest_events if barred.isdisjoint(event.slots)]
        sentences = [Sentence(events=[event]) for event in events[: config.n_best]]
        return [Guess(sentence, None) for sentence in sentences or [Sentence()]]
