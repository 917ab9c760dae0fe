"""A skip-thought or next-sentence model as one of a cloze model's encoders."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from modeling.errors import UserError, require
from pipelines.data.overlap import SeenData
from pipelines.data.sketches import Sketches
from pipelines.embedding.sentence_encoder import SentenceEncoder
from pipelines.results import Regime
from pipelines.store.model_folder import load_model
from pipelines.store.registry import fetch_folder

REVISION_PREFIX = "trained:"  # Tells these encoders' revisions from Hugging Face ones.


@dataclass(frozen=True)
class TrainedEncoder:
    """The encoder of a thenwhat model, held in memory to outlast its download."""

    name: str  # A URI with a version, or a folder.
    revision: str
    sentence_encoder: SentenceEncoder
    regime: Regime
    trained_on: Sketches

    @classmethod
    def find(cls, name: str, device: torch.device) -> Self:
        name = pinned_model_name(name)
        with fetch_folder(name) as folder:
            model = load_model(folder, torch.device("cpu"))
        sentence_encoder: SentenceEncoder | None = getattr(model, "sentence_encoder", None)
        if not sentence_encoder:
            raise UserError(
                f"{name} is a {model.task} model that has no encoder of text to lend; encoder.name "
                "takes a skip-thought model, or an LSTM that reads text, such as next/t1-t2"
            )
        revision = REVISION_PREFIX + sentence_encoder.digest()
        sentence_encoder.network.to(device)
        return cls(name, revision, sentence_encoder, model.training_regime, model.seen.trained_on)

    @classmethod
    def of_entry(cls, entry: Mapping[str, str], folder: Path, device: torch.device) -> Self:
        """Load the encoder from its entry in the config.json of the model in `folder`."""
        name, revision = entry["name"], entry["revision"]
        if "folder" not in entry:
            encoder = cls.find(name, device)
            require(
                encoder.revision == revision,
                f"the encoder {name} has changed since the model was trained; put it back, or use "
                "the registered model, which contains its encoders",
            )
            return encoder
        copy = folder / entry["folder"]
        trained_on = SeenData.load(copy).trained_on
        sentence_encoder = SentenceEncoder.load(copy, device)
        return cls(name, revision, sentence_encoder, Regime(entry["regime"]), trained_on)

    @property
    def pinned_name(self) -> str:
        return self.name

    @property
    def identity(self) -> str:
        return self.revision

    @property
    def requirements(self) -> list[str]:
        return self.sentence_encoder.requirements

    def needs_packing(self, self_contained: bool, bundle: bool) -> bool:
        return self_contained or bundle

    def encode(self, sentences: Sequence[str]) -> Tensor:
        return self.sentence_encoder.encode(sentences)

    def save(self, folder: Path) -> None:
        self.sentence_encoder.save(folder)
        SeenData(self.trained_on).save(folder)


def is_thenwhat_model(name: str) -> bool:
    """Whether `name` is a model URI or one of our folders, and so no Hugging Face model."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return ":/" in name
    try:
        return {"format_version", "task"} <= set(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return (folder / "MLmodel").is_file()


def pinned_model_name(name: str) -> str:
    """Return the absolute path or versioned URI that gives the same model later."""
    if (folder := Path(name).expanduser()).is_dir():
        return str(folder.resolve())
    from pipelines import tracking
    from pipelines.store import versions

    if not (parts := versions.URI.fullmatch(name)):
        return name
    try:
        client = tracking.connect(must_exist=True)
        return versions.uri_of(*versions.find_version(client, name))
    except UserError as error:
        if parts["name"] not in ("uni-skip", "bi-skip") or parts["version"] != "latest":
            raise
        raise UserError(
            f"{name} is not registered yet. Train the skip-thought encoders first, on your corpus "
            "or stories:\n"
            "  thenwhat train --preset skip-thought/uni-small --data CORPUS\n"
            "  thenwhat train --preset skip-thought/bi-small --data CORPUS\n"
            "With a GPU, leave out -small for the published size."
        ) from error
