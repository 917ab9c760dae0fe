"""Every setting of a Story Cloze run."""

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
