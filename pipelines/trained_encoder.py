"""A model trained here, as one of a cloze model's encoders."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from modeling.encoders.recurrent import RecurrentEncoder
from modeling.errors import UserError, require
from modeling.seq2seq.network import EncoderDecoder
from pipelines.next.predictor import NextPredictor
from pipelines.next.systems import TEXT
from pipelines.overlap import Seen
from pipelines.protocols import Predictor
from pipelines.results import Regime
from pipelines.sentence_encoder import SentenceEncoder
from pipelines.sketches import Sketches
from pipelines.skip_thought.config import NAMES
from pipelines.skip_thought.predictor import SkipThoughtPredictor

REVISION = "trained:"  # Begins the revision of such an encoder, and of no other.


@dataclass(frozen=True)
class TrainedEncoder:
    """Wholly in memory, since the download that it came from does not last."""

    name: str  # A URI with a version, or a folder.
    revision: str
    reader: SentenceEncoder
    regime: Regime
    trained_on: Sketches

    @classmethod
    def find(cls, name: str, device: torch.device) -> Self:
        # Late, because these import every task, and so this module.
        from pipelines.model_folder import load_model
        from pipelines.registry import fetch_folder

        name = exact_model_name(name)
        with fetch_folder(name) as folder:
            model, reader = _reading_half(load_model(folder, torch.device("cpu")), name)
        revision = REVISION + reader.digest()
        reader.network.to(device)
        return cls(name, revision, reader, model.learnt_from, model.seen.trained_on)

    @classmethod
    def of_entry(cls, entry: Mapping[str, str], folder: Path, device: torch.device) -> Self:
        """From its entry in the header of the model in `folder`."""
        name, revision = entry["name"], entry["revision"]
        if "folder" not in entry:
            found = cls.find(name, device)
            require(
                found.revision == revision,
                f"the encoder {name} has changed since the model was trained; put it back, or use "
                "the registered model, which contains its encoders",
            )
            return found
        copy = folder / entry["folder"]
        trained_on = Seen.load(copy).trained_on
        reader = SentenceEncoder.load(copy, device)
        return cls(name, revision, reader, Regime(entry["regime"]), trained_on)

    @property
    def exact_name(self) -> str:
        return self.name

    @property
    def identity(self) -> str:
        return self.revision

    @property
    def requirements(self) -> list[str]:
        return self.reader.requirements

    def needs_packing(self, self_contained: bool, bundle: bool) -> bool:
        return self_contained or bundle

    def encode(self, sentences: Sequence[str]) -> Tensor:
        return self.reader.encode(sentences)

    def save(self, folder: Path) -> None:
        self.reader.save(folder)
        Seen(self.trained_on).save(folder)


def is_trained_here(name: str) -> bool:
    """Whether `name` is a model URI or one of our folders, and so no Hugging Face model."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return ":/" in name
    try:
        return {"format_version", "task"} <= set(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return (folder / "MLmodel").is_file()


def exact_model_name(name: str) -> str:
    """The name that gives the same model later, and from any folder."""
    if (folder := Path(name).expanduser()).is_dir():
        return str(folder.resolve())
    from pipelines import tracking, versions

    if not (parts := versions.URI.fullmatch(name)):
        return name
    try:
        client = tracking.connect(must_exist=True)
        return versions.uri_of(*versions.find_version(client, name))
    except UserError as error:
        if parts["name"] not in NAMES or parts["version"] != "latest":
            raise
        raise UserError(
            f"{name} is not registered yet. Train the skip-thought encoders first, on your corpus "
            "or stories:\n"
            "  thenwhat train --preset skip-thought/uni-small --data CORPUS\n"
            "  thenwhat train --preset skip-thought/bi-small --data CORPUS\n"
            "With a GPU, leave out -small for the published size."
        ) from error


def _reading_half(
    model: Predictor, name: str
) -> tuple[SkipThoughtPredictor | NextPredictor, SentenceEncoder]:
    if isinstance(model, SkipThoughtPredictor):
        return model, model.reader
    if isinstance(model, NextPredictor):
        for stage in model.model.system.stages[:1]:
            network, corpus = model.model.networks[stage.name], model.config.corpus
            if stage.source is TEXT and isinstance(network, EncoderDecoder):
                half = RecurrentEncoder(network.source_embedding, [network.encoder])
                words = model.model.vocabularies[TEXT.kind]
                return model, SentenceEncoder(corpus.language, corpus.max_tokens, words, half)
    kind = model.config.system.name if model.task == "next" else model.task
    raise UserError(
        f"{name} is a {kind} model, which has no encoder of text to lend; encoder.name takes a "
        "skip-thought model, or an LSTM that reads text, such as next/t1-t2"
    )
