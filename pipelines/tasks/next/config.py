"""Every setting of a next-sentence run, and the two recipes."""

import re
from collections.abc import Collection, Hashable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from modeling.errors import require, require_choice
from modeling.hf.backbones import BackboneConfig
from modeling.metrics import stories
from modeling.metrics.text import SCORES
from modeling.retrieval.retriever import RetrievalConfig
from modeling.seq2seq.decoding import MAX_WIDTH, DecodingConfig
from modeling.seq2seq.network import NetworkConfig
from modeling.seq2seq.recipes import FAST, PAPER
from modeling.training.loop import TrainingConfig
from pipelines.configuration import flatten, settings_of
from pipelines.data.corpus.sequences import Item
from pipelines.data.corpus.shards import CorpusConfig
from pipelines.data.corpus.splits import ScoredItemsConfig, SplitConfig
from pipelines.data.corpus.subsets import CorpusSubset
from pipelines.data.parsing import Parser, ParserConfig
from pipelines.tasks.corpus_task import CorpusTaskConfig
from pipelines.tasks.next.reranker import RerankConfig
from pipelines.tasks.next.systems import SystemConfig

# The first is the default.
RECIPES: dict[str, dict[str, Any]] = {
    name: {
        "model.output": recipe.output,
        "batches.by_length": recipe.by_length,
        "decoding.no_repeat": recipe.no_repeat,
        "decoding.int8": True,
        "training": asdict(recipe.training),
    }
    for name, recipe in (("fast", FAST), ("paper", PAPER))
}
# The keys of `decoding` that a baseline ignores.
NETWORK_DECODING = (
    *("length_penalty", "temperature", "top_k", "seed", "min_tokens", "max_tokens", "no_repeat"),
    *("top_p", "draws", "bfloat16"),
)
NOT_IN_RETRIEVAL = ("length_penalty", "no_repeat", "top_p", "bfloat16")
RANKED_ITEMS = 100  # Unless `scoring.ranked` says otherwise.
RANKS = tuple(
    distractors + name
    for distractors in ("", "same_document_")
    for name in ("recall_at_1", "recall_at_10", "mrr")
)


@dataclass(frozen=True)
class BatchesConfig:
    by_length: bool = True
    overlap: bool = True  # Whether a language model's passages do, or tile each document.


@dataclass(frozen=True)
class ScoringConfig(ScoredItemsConfig):
    events: bool = False
    recall_at: int = 5
    targets: str = "all"
    ranked: int | None = None
    after: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.recall_at <= MAX_WIDTH, f"scoring.recall_at must be 0 to {MAX_WIDTH}")
        require((self.ranked or 0) >= 0, "scoring.ranked must not be negative")
        require(
            not (self.after and self.targets == "last"),
            "nothing follows a last sentence; with scoring.after, give --scoring.targets a "
            "sentence's number, or all",
        )
        require(
            bool(re.fullmatch(r"all|last|[2-9]|[1-9][0-9]{1,5}", self.targets)),
            "scoring.targets must be all, last, or a sentence's number from 2 on",
        )


@dataclass(frozen=True)
class NextConfig(CorpusTaskConfig):
    recipe: str = "fast"
    system: SystemConfig = field(default_factory=SystemConfig)
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    split: SplitConfig = field(default_factory=SplitConfig)
    parser: ParserConfig = field(default_factory=ParserConfig)
    model: NetworkConfig = field(default_factory=NetworkConfig)
    backbone: BackboneConfig = field(default_factory=BackboneConfig)
    retrieval: RetrievalConfig = field(default_factory=RetrievalConfig)
    batches: BatchesConfig = field(default_factory=BatchesConfig)
    training: TrainingConfig = field(default_factory=lambda: FAST.training)
    decoding: DecodingConfig = field(default_factory=DecodingConfig)
    rerank: RerankConfig = field(default_factory=RerankConfig)
    scoring: ScoringConfig = field(default_factory=ScoringConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("recipe", self.recipe, RECIPES)
        require(
            not self.decoding.consensus or self.system.spec.writes == "text",
            f"decoding.consensus goes by BLEU, and {self.system.name} writes events; leave it out",
        )
        for flag, is_asked in (
            ("--sentences", self.decoding.sentences > 1),
            ("--rerank", bool(self.rerank.model)),
            ("--scoring.after", self.scoring.after),
        ):
            if is_asked:
                self.require_writer(flag)

    def require_writer(self, option: str) -> None:
        system = self.system.spec
        require(
            system.writes == "text" and system.can_score,
            f"{option} chooses among sentences, and {self.system.name} "
            + ("has only one to give" if system.writes == "text" else "writes events")
            + "; use a model such as next/language-model",
        )

    @property
    def ranked_items(self) -> int:
        """How many items are ranked. A language model takes seconds for each, so only if asked."""
        system, asked = self.system.spec, self.scoring.ranked
        usual = 0 if system.is_pretrained else RANKED_ITEMS
        return (usual if asked is None else asked) if system.can_score else 0

    def without_training(self, stated: Collection[str]) -> Self | None:
        return None if self.system.spec.learns else self

    def setting_uses(self) -> dict[tuple[str, ...], bool]:
        system, model = self.system.spec, self.model
        has_lstm, is_full = bool(system.stages), model.output == "full"
        has_steps = system.learns and system.networks > 0
        return super().setting_uses() | {
            ("training.", "model.dropout", "backbone.frozen"): has_steps,
            tuple(f"decoding.{key}" for key in NETWORK_DECODING): not system.is_baseline,
            tuple(f"decoding.{key}" for key in NOT_IN_RETRIEVAL): not system.retrieves,
            ("retrieval.",): system.retrieves,
            ("backbone.",): system.is_pretrained,
            ("backbone.int8",): False,
            ("system.subwords",): system.has_text_lstm,
            ("model.embedding_size", "model.hidden_size", "model.output"): has_lstm,
            ("batches.by_length",): has_lstm,
            ("batches.overlap",): system.is_pretrained and system.learns,
            ("model.attention", "model.pointer"): has_lstm,
            ("model.attention_size",): model.attention,
            ("model.cutoffs",): has_lstm and not is_full,
            ("decoding.int8",): has_lstm and is_full and not model.pointer,
        }

    def unused_notes(self, among: Collection[str] | None = None) -> list[str]:
        """Leave out what the recipe set, since any system can be given any recipe."""
        settings, recipe = flatten(settings_of(self)), flatten(RECIPES[self.recipe]).items()
        keys = settings if among is None else among
        return super().unused_notes([key for key in keys if (key, settings[key]) not in recipe])

    @property
    def scores_events(self) -> bool:
        return self.scoring.events or self.system.spec.writes == "events"

    @property
    def parses_items(self) -> bool:
        return self.scores_events or self.system.spec.reads_events

    @property
    def targets(self) -> str:
        return self.scoring.targets

    def scored_items(self, part: CorpusSubset, parser: Parser | None) -> list[Item]:
        parser = parser if self.parses_items else None
        return part.items(self.scoring.limit, self.system.context, parser)

    @property
    def registered_name(self) -> str:
        return "next-sentence" if self.system.spec.writes == "text" else "next-event"

    @property
    def data_settings(self) -> Hashable:
        parser = self.parser if self.parses_items else None
        backbone = self.backbone.name, self.backbone.layers
        return (
            self.system,
            (self.corpus, self.columns),
            self.split,
            parser,
            (self.scoring.limit, self.scoring.targets, self.rerank),
            backbone,
        )

    @property
    def selection_metrics(self) -> tuple[str, ...]:
        system = self.system.spec
        perplexity = ("perplexity",) if system.networks == 1 else ()
        lenient = (
            ("bleu", "unigram_precision")
            if system.writes == "text"
            else ("event_accuracy", "partial_credit")
        )
        story = stories.METRICS if system.writes == "text" else ()
        ranks = RANKS if self.scoring.ranked and system.can_score else ()  # A sweep must ask.
        return *(f"strict_{name}" for name in lenient), *lenient, *perplexity, *story, *ranks

    @property
    def score_names(self) -> tuple[str, ...]:
        system, names = self.system.spec, list(self.selection_metrics)
        if system.writes == "text":
            names += ["strict_bleu_without_boilerplate", *SCORES]
        if self.ranked_items:
            names += [*RANKS, "mrr_without_context", "same_document_mrr_without_context"]
        if self.scores_events:
            width = self.scoring.recall_at
            lenient = ["event_accuracy", "partial_credit", *[f"recall_at_{width}"] * bool(width)]
            names += [*(f"strict_{name}" for name in lenient), *lenient]
        if len(system.stages) > 1:
            names += [f"{stage.name}_network_perplexity" for stage in system.stages]
        return tuple(dict.fromkeys(names))

    @property
    def pretrained_names(self) -> tuple[str, ...]:
        return (self.rerank.model,) if self.rerank.model else ()

    @property
    def score_scale(self) -> Hashable:
        """Where this key differs, so do the vocabularies, and only strict scores compare."""
        parser = self.parser if self.parses_items else None
        return self.system.name, self.system.subwords, self.corpus, parser
