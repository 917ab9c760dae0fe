"""Every setting of a next-sentence run, and the two recipes."""

from collections.abc import Collection, Hashable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from modeling.backbones import BackboneConfig
from modeling.errors import require, require_choice
from modeling.seq2seq.decoding import MAX_WIDTH, DecodingConfig
from modeling.seq2seq.network import NetworkConfig
from modeling.seq2seq.recipes import FAST, PAPER
from modeling.training import TrainingConfig
from pipelines.next.corpus import CorpusConfig
from pipelines.next.splits import SplitConfig
from pipelines.next.systems import SystemConfig
from pipelines.parsing import ParserConfig

# The first is the default.
RECIPES: dict[str, dict[str, Any]] = {
    name: {
        "model.output": recipe.output,
        "batches.by_length": recipe.by_length,
        "decoding.no_repeat": recipe.no_repeat,
        "training": asdict(recipe.training),
    }
    for name, recipe in (("fast", FAST), ("paper", PAPER))
}


@dataclass(frozen=True)
class BatchesConfig:
    by_length: bool = True


@dataclass(frozen=True)
class ScoringConfig:
    events: bool = False
    recall_at: int = 5
    limit: int = 10_000
    split: str | None = None

    def __post_init__(self) -> None:
        require(0 <= self.recall_at <= MAX_WIDTH, f"scoring.recall_at must be 0 to {MAX_WIDTH}")
        require(self.limit > 0, "scoring.limit must be above 0")
        if self.split is not None:
            require_choice("scoring.split", self.split, ("valid", "test"))


@dataclass(frozen=True)
class NextConfig:
    seed: int = 0
    recipe: str = "fast"
    system: SystemConfig = field(default_factory=SystemConfig)
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    split: SplitConfig = field(default_factory=SplitConfig)
    parser: ParserConfig = field(default_factory=ParserConfig)
    model: NetworkConfig = field(default_factory=NetworkConfig)
    backbone: BackboneConfig = field(default_factory=BackboneConfig)
    batches: BatchesConfig = field(default_factory=BatchesConfig)
    training: TrainingConfig = field(default_factory=lambda: FAST.training)
    decoding: DecodingConfig = field(default_factory=DecodingConfig)
    scoring: ScoringConfig = field(default_factory=ScoringConfig)

    def __post_init__(self) -> None:
        require(self.seed >= 0, "seed must not be negative")
        require_choice("recipe", self.recipe, RECIPES)
        require(
            self.system.design.is_pretrained or self.backbone == BackboneConfig(),
            f"{self.system.name} has no backbone; leave out backbone.*, or use next/language-model",
        )
        require(
            not self.decoding.consensus or self.system.design.writes == "text",
            f"decoding.consensus goes by BLEU, and {self.system.name} writes events; leave it out",
        )

    def without_training(self, stated: Collection[str]) -> Self | None:
        """Itself if its system learns nothing, and else None."""
        return None if self.system.design.learns else self

    @property
    def scores_events(self) -> bool:
        return self.scoring.events or self.system.design.writes == "events"

    @property
    def parses_items(self) -> bool:
        return self.scores_events or self.system.design.reads_events

    @property
    def registered_name(self) -> str:
        """Callers of one name's versions can rely on one kind of answer."""
        return "next-sentence" if self.system.design.writes == "text" else "next-event"

    @property
    def data_settings(self) -> Hashable:
        """All that the prepared data depends on."""
        parser = self.parser if self.parses_items else None
        return self.system, self.corpus, self.split, parser, self.scoring.limit, self._start

    @property
    def selection_metrics(self) -> tuple[str, ...]:
        """The default first."""
        system = self.system.design
        perplexity = ("perplexity",) if system.networks == 1 else ()
        lenient = (
            ("bleu", "unigram_precision")
            if system.writes == "text"
            else ("event_accuracy", "partial_credit")
        )
        return *(f"strict_{name}" for name in lenient), *lenient, *perplexity

    @property
    def score_scale(self) -> Hashable:
        """Where this differs, so do the vocabularies, and only strict scores compare."""
        parser = self.parser if self.parses_items else None
        return self.system.name, self.system.subwords, self.corpus, parser

    @property
    def _start(self) -> Hashable:
        """The pretrained weights, which the prepared data carries."""
        return self.backbone.name, self.backbone.layers
