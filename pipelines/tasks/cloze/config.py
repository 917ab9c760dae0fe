"""Every setting of a Story Cloze run."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import Self

from modeling.cloze.config import ScorerConfig
from modeling.cloze.likelihood import LikelihoodConfig
from modeling.cloze.negatives import POOLED, NegativesConfig
from modeling.cloze.recurrent import CELLS
from modeling.encoders.pretrained import EncoderConfig
from modeling.errors import require
from modeling.hf.backbones import BackboneConfig
from pipelines.data.readers.options import ReadOptions, TextConfig
from pipelines.embedding.trained_encoder import is_thenwhat_model
from pipelines.protocols import TaskConfig
from pipelines.tasks.cloze.splits import ItemsConfig, StoriesConfig

RECALL_AT = (2, 5, 10)


@dataclass(frozen=True)
class ClozeConfig(TaskConfig):
    corpus: TextConfig = field(default_factory=TextConfig)
    stories: StoriesConfig = field(default_factory=StoriesConfig)
    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    model: ScorerConfig = field(default_factory=ScorerConfig)
    negatives: NegativesConfig = field(default_factory=NegativesConfig)
    items: ItemsConfig = field(default_factory=ItemsConfig)
    backbone: BackboneConfig = field(default_factory=BackboneConfig)
    likelihood: LikelihoodConfig = field(default_factory=LikelihoodConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        kind, traits = self.model.kind, self.model.traits
        has_no_backbone = traits.input_type in ("vectors", "n-grams")
        require(
            has_no_backbone or bool(self.backbone.name), f"model.kind {kind} needs a backbone.name"
        )
        if self.samples_endings:
            supported = {
                "shifted": traits.solver == "gradient" and traits.input_type == "vectors",
                "shared": kind == "ranker",
            }
            for name, is_supported in supported.items():
                count = getattr(self.negatives, name)
                require(
                    is_supported or not count,
                    f"model.kind {kind} cannot learn from negatives.{name}",
                )

    @property
    def registered_name(self) -> str:
        return "story-cloze"

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.columns, self.corpus.language)

    def without_training(self, stated: Collection[str]) -> Self | None:
        """Return the untrained form of this model, or None if it or its preset needs training.

        `stated` are the keys that the preset gives. A run's config.yaml gives them all.
        """
        if self.model.kind == "entailment" and "model.fine_tune" not in stated:
            return replace(self, model=replace(self.model, fine_tune=False))
        return None if self.model.traits.solver else self

    @property
    def samples_endings(self) -> bool:
        """Whether the model trains on stories, which need negatives."""
        return bool(self.model.traits.solver) and not self.items.train

    def setting_uses(self) -> dict[tuple[str, ...], bool]:
        (input_type, solver, _), kind = self.model.traits, self.model.kind
        # An entailment preset also serves as it is, and to learn from labelled items.
        is_entailment = input_type == "entailment"
        has_steps, has_vectors = solver == "gradient" or is_entailment, input_type == "vectors"
        loop = (f"training.{key}" for key in vars(self.training) if key != "precision")
        return super().setting_uses() | {
            (*loop, "model.loss", "model.dropout"): has_steps,
            ("training.precision",): has_steps or input_type == "language-model",
            ("encoder.",): has_vectors,
            ("encoder.int8",): not all(map(is_thenwhat_model, self.encoder.names)),
            ("model.input_dropout",): has_vectors and has_steps,
            ("backbone.name",): input_type not in ("vectors", "n-grams"),
            ("backbone.layers",): input_type in ("encoder", "language-model"),
            ("backbone.frozen",): has_steps and not has_vectors,
            ("likelihood.",): input_type in ("language-model", "next-model"),
            ("model.hidden_size",): kind in (*CELLS, "attention", "ranker"),
            ("model.attention",): kind in (*CELLS, "attention"),
            ("model.bidirectional",): kind in CELLS,
            ("model.widths", "model.filters", "model.dense_size"): kind == "tcnn",
            ("model.fine_tune", "backbone.int8"): is_entailment,
            ("model.read_once",): input_type == "encoder",
            ("model.penalty",): solver == "regression",
            ("items.train",): bool(solver),
            ("negatives.", "stories.limit"): self.samples_endings or is_entailment,
        }

    @property
    def shift_items(self) -> int:
        return self.negatives.shift_items if self.negatives.shifted and self.samples_endings else 0

    @property
    def pool_sizes(self) -> dict[str, int]:
        """The kinds of wrong endings to write before training, with the number for each story."""
        negatives, counts = self.negatives, self.negatives.counts
        sizes = {kind: max(negatives.pool_size, counts[kind]) for kind in POOLED if counts[kind]}
        if self.model.traits.input_type != "vectors" and negatives.near:
            sizes["near"] = max(negatives.neighbours, negatives.near)
        return sizes if self.samples_endings else {}

    @property
    def data_settings(self) -> Hashable:
        input_type, solver, _ = self.model.traits
        return (
            (self.corpus, self.columns, self.stories, self.items, self.shift_items, bool(solver)),
            (
                input_type,
                self.encoder.names,
                self.encoder.int8,
                self.backbone.name,
                self.backbone.layers,
                self.backbone.int8,
            ),
            (tuple(self.pool_sizes.items()), self.negatives.writer),
            input_type in ("entailment", "language-model") and self.training.precision,
        )

    @property
    def selection_metrics(self) -> tuple[str, ...]:
        return "accuracy", "loss"

    @property
    def score_names(self) -> tuple[str, ...]:
        return "accuracy", *(f"recall_at_{k}" for k in RECALL_AT), "mrr"

    @property
    def pretrained_names(self) -> tuple[str, ...]:
        return *self.encoder.names, *filter(None, [self.backbone.name])
