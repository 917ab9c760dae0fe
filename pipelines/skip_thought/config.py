"""Every setting of a skip-thought run. The defaults are the published size."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from modeling.errors import require
from modeling.skip_thought.network import SkipThoughtShape
from modeling.training import TrainingConfig
from pipelines.next.config import ScoringConfig
from pipelines.next.corpus import CorpusConfig
from pipelines.next.splits import SplitConfig

NAMES = ("uni-skip", "bi-skip")
TRAINING = TrainingConfig(
    optimizer="adam",
    learning_rate=0.0008,
    schedule="linear",
    batch_size=512,
    epochs=4,
    validate_every=1000,
    keep_checkpoints=1,  # One is 0.6 GB.
)


@dataclass(frozen=True)
class ScoredPairs:
    limit: int = 10_000
    split: str | None = None

    def __post_init__(self) -> None:
        ScoringConfig(limit=self.limit, split=self.split)  # The next task's limits hold.


@dataclass(frozen=True)
class SkipThoughtConfig:
    seed: int = 0
    corpus: CorpusConfig = field(default_factory=lambda: CorpusConfig(vocabulary_size=20_000))
    split: SplitConfig = field(default_factory=SplitConfig)
    model: SkipThoughtShape = field(default_factory=SkipThoughtShape)
    training: TrainingConfig = TRAINING
    scoring: ScoredPairs = field(default_factory=ScoredPairs)

    def __post_init__(self) -> None:
        require(self.seed >= 0, "seed must not be negative")

    @property
    def registered_name(self) -> str:
        return NAMES[self.model.bidirectional]

    @property
    def data_settings(self) -> Hashable:
        """All that the prepared data depends on."""
        return self.corpus, self.split, self.scoring.limit

    @property
    def selection_metrics(self) -> tuple[str, ...]:
        return ("perplexity",)

    @property
    def score_scale(self) -> Hashable:
        """Where this differs, so do the vocabularies."""
        return self.corpus
