"""Every setting of a Story Cloze run."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import Self

from modeling.backbones import BackboneConfig
from modeling.cloze.config import ScorerConfig
from modeling.cloze.likelihood import LikelihoodConfig
from modeling.cloze.negatives import POOLED, NegativesConfig
from modeling.encoders.pretrained import EncoderConfig
from modeling.errors import require
from modeling.training import TrainingConfig
from pipelines.cloze.splits import ItemsConfig, StoriesConfig
from pipelines.configuration import flatten, settings_of

TRANSFORMERS = ("encoder", "entailment", "language-model")


@dataclass(frozen=True)
class ClozeConfig:
    seed: int = 0
    stories: StoriesConfig = field(default_factory=StoriesConfig)
    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    model: ScorerConfig = field(default_factory=ScorerConfig)
    negatives: NegativesConfig = field(default_factory=NegativesConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    items: ItemsConfig = field(default_factory=ItemsConfig)
    backbone: BackboneConfig = field(default_factory=BackboneConfig)
    likelihood: LikelihoodConfig = field(default_factory=LikelihoodConfig)

    def __post_init__(self) -> None:
        require(self.seed >= 0, "seed must not be negative")
        kind, traits = self.model.kind, self.model.traits
        if traits.stands_on in ("vectors", "n-grams"):
            require(not self.backbone.name, f"a {kind} model takes no backbone.name")
        else:
            require(bool(self.backbone.name), f"a {kind} model needs a backbone.name")
        require(
            traits.stands_on == "vectors" or not self.encoder.int8,
            f"a {kind} model has no sentence encoder, so it takes no encoder.int8",
        )
        require(
            traits.stands_on != "entailment" or not self.backbone.layers,
            "an entailment model's head needs all of its layers, so it takes no backbone.layers",
        )
        require(
            bool(traits.learns_by) or not self.items.train,
            f"a {kind} model is not trained, so it takes no items.train",
        )
        if self.samples_endings:
            takes = {
                "shifted": traits.learns_by == "gradient" and traits.stands_on == "vectors",
                "shared": kind == "ranker",
            }
            for name, taken in takes.items():
                count = getattr(self.negatives, name)
                require(taken or not count, f"a {kind} model takes no negatives.{name}")

    @property
    def registered_name(self) -> str:
        return "story-cloze"

    def without_training(self, stated: Collection[str]) -> Self | None:
        """The model as it was pretrained, or None if it needs training or its preset asks for it.

        `stated` are the keys that the preset gives. A run's config.yaml gives them all.
        """
        if self.model.kind == "entailment" and "model.fine_tune" not in stated:
            return replace(self, model=replace(self.model, fine_tune=False))
        return None if self.model.traits.learns_by else self

    @property
    def samples_endings(self) -> bool:
        """Whether it learns from stories, which need wrong endings."""
        return bool(self.model.traits.learns_by) and not self.items.train

    @property
    def unused_settings(self) -> list[str]:
        """Changed to no effect. They are not refused, since a sweep over kinds shares settings."""
        stands_on, learns_by, _ = self.model.traits
        # An entailment preset also serves as it is, and to learn from labelled items.
        is_entailment = stands_on == "entailment"
        is_used = {
            ("encoder.", "model.input_dropout"): stands_on == "vectors",
            ("backbone.layers", "backbone.frozen"): stands_on in TRANSFORMERS,
            ("likelihood.",): stands_on in ("language-model", "next-model"),
            ("model.read_once",): stands_on == "encoder",
            ("model.loss", "model.dropout"): learns_by == "gradient" or is_entailment,
            ("model.penalty",): learns_by == "regression",
            ("negatives.", "stories.limit"): self.samples_endings or is_entailment,
        }
        idle = tuple(start for starts, used in is_used.items() if not used for start in starts)
        own, defaults = (flatten(settings_of(one)) for one in (self, ClozeConfig()))
        return [
            key for key, value in own.items() if key.startswith(idle) and value != defaults[key]
        ]

    @property
    def shift_items(self) -> int:
        return self.negatives.shift_items if self.negatives.shifted and self.samples_endings else 0

    @property
    def pool_sizes(self) -> dict[str, int]:
        """The kinds of wrong endings to write before training, with the number for each story."""
        negatives, counts = self.negatives, self.negatives.counts
        sizes = {kind: max(negatives.pool_size, counts[kind]) for kind in POOLED if counts[kind]}
        if self.model.traits.stands_on != "vectors" and negatives.near:
            sizes["near"] = max(negatives.neighbours, negatives.near)
        return sizes if self.samples_endings else {}

    @property
    def data_settings(self) -> Hashable:
        """All that the prepared data depends on."""
        stands_on, learns_by, _ = self.model.traits
        return (
            (self.stories, self.items, self.shift_items, bool(learns_by)),
            (
                stands_on,
                self.encoder.names,
                self.encoder.int8,
                self.backbone.name,
                self.backbone.layers,
            ),
            (tuple(self.pool_sizes.items()), self.negatives.writer),
            stands_on in ("entailment", "language-model") and self.training.precision,
        )

    @property
    def selection_metrics(self) -> tuple[str, ...]:
        """The default first."""
        return "accuracy", "loss"

    @property
    def score_scale(self) -> Hashable:
        """Scores on the same items always compare."""
        return None
