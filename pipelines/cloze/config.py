"""Every setting of a Story Cloze run."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from modeling.cloze.negatives import NegativesConfig
from modeling.cloze.scorer import ScorerConfig
from modeling.encoders.pretrained import EncoderConfig
from modeling.errors import require
from modeling.training import TrainingConfig
from pipelines.cloze.splits import StoriesConfig


@dataclass(frozen=True)
class ClozeConfig:
    seed: int = 0
    stories: StoriesConfig = field(default_factory=StoriesConfig)
    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    model: ScorerConfig = field(default_factory=ScorerConfig)
    negatives: NegativesConfig = field(default_factory=NegativesConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)

    def __post_init__(self) -> None:
        require(self.seed >= 0, "seed must not be negative")

    @property
    def registered_name(self) -> str:
        return "story-cloze"

    @property
    def shift_items(self) -> int:
        return self.negatives.shift_items if self.negatives.shifted else 0

    @property
    def data_settings(self) -> Hashable:
        """All that the prepared data depends on."""
        return self.stories, self.encoder.names, self.shift_items

    @property
    def selection_metrics(self) -> tuple[str, ...]:
        """The default first."""
        return "accuracy", "loss"

    @property
    def score_scale(self) -> Hashable:
        """Scores on the same items always compare."""
        return None
