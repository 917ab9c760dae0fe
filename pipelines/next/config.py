"""Every setting of a next-sentence run, and the two recipes."""

from dataclasses import dataclass, field
from typing import Any

from modeling.errors import require, require_choice
from modeling.seq2seq.decoding import MAX_WIDTH, DecodingConfig
from modeling.seq2seq.network import NetworkConfig
from modeling.training import TrainingConfig
from pipelines.next.corpus import CorpusConfig
from pipelines.next.splits import SplitConfig
from pipelines.next.systems import SystemConfig
from pipelines.parsing import ParserConfig

# The first is the default.
RECIPES: dict[str, dict[str, Any]] = {
    "fast": {
        "model.output": "adaptive",
        "batches.by_length": True,
        "training.optimizer": "adam",
        "training.learning_rate": 0.004,
        "training.momentum": 0.0,
        "training.schedule": "linear",
        "training.clip_norm": 1.0,
        "training.batch_size": 64,
        "training.epochs": 10,
        "training.minutes": 30.0,
        "training.validate_every": 1000,
    },
    "paper": {
        "model.output": "full",
        "batches.by_length": False,
        "training.optimizer": "sgd",
        "training.learning_rate": 0.1,
        "training.momentum": 0.95,
        "training.schedule": "plateau",
        "training.clip_norm": 5.0,
        "training.batch_size": 10,
        "training.steps": 300_000,
        "training.validate_every": 10_000,
    },
}


@dataclass(frozen=True)
class BatchesConfig:
    by_length: bool = True


@dataclass(frozen=True)
class ScoringConfig:
    events: bool = False
    recall_at: int = 5

    def __post_init__(self) -> None:
        require(0 <= self.recall_at <= MAX_WIDTH, f"scoring.recall_at must be 0 to {MAX_WIDTH}")


@dataclass(frozen=True)
class NextConfig:
    seed: int = 0
    recipe: str = "fast"
    system: SystemConfig = field(default_factory=SystemConfig)
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    split: SplitConfig = field(default_factory=SplitConfig)
    parser: ParserConfig = field(default_factory=ParserConfig)
    model: NetworkConfig = field(default_factory=NetworkConfig)
    batches: BatchesConfig = field(default_factory=BatchesConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    decoding: DecodingConfig = field(default_factory=DecodingConfig)
    scoring: ScoringConfig = field(default_factory=ScoringConfig)

    def __post_init__(self) -> None:
        require(self.seed >= 0, "seed must not be negative")
        require_choice("recipe", self.recipe, RECIPES)

    @property
    def scores_events(self) -> bool:
        return self.scoring.events or self.system.system.writes == "events"

    @property
    def parses_items(self) -> bool:
        return self.scores_events or self.system.system.reads_events
