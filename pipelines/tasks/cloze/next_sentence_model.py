"""A next-sentence model as a part of a cloze model: its scorer, or its source of negatives."""

import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import torch

from modeling.errors import UserError, require
from modeling.hf.pretrained import Pretrained
from pipelines.cache import cache_entry, digest_of, making
from pipelines.embedding.trained_encoder import is_thenwhat_model, pinned_model_name
from pipelines.protocols import TextPredictor
from pipelines.store.model_folder import load_model
from pipelines.store.registry import fetch_folder

HOW_TO_TRAIN = "`thenwhat train --preset next/t1-t2 --data STORIES` makes one"


class NextSentenceModel(Pretrained):
    role = "next-sentence model"

    @classmethod
    def find(cls, name: str, device: torch.device) -> Self:
        """Look up a folder or model URI, and copy it into the cache to outlast the download."""
        require(is_thenwhat_model(name), f"'{name}' is no model trained here; {HOW_TO_TRAIN}")
        try:
            name = pinned_model_name(name)
        except UserError as error:
            raise UserError(f"{name} is needed, and {HOW_TO_TRAIN} ({error})") from error
        with fetch_folder(name) as folder:
            revision = cls._folder_revision(folder)
            copy = cache_entry("models", digest_of(revision))
            with making(copy):
                if not copy.exists():
                    partial = copy.with_suffix(".partial")
                    shutil.copytree(folder, partial, dirs_exist_ok=True)
                    partial.rename(copy)
        return cls(name, revision, device, copy)

    @classmethod
    def of_entry(cls, entry: Mapping[str, str], folder: Path, device: torch.device) -> Self:
        if "folder" in entry:
            return super().of_entry(entry, folder, device)
        model = cls.find(entry["name"], device)
        require(
            model.revision == entry["revision"],
            f"{model.name} has changed since the model was trained; put it back, or use the "
            "registered model, which contains it",
        )
        return model

    @cached_property
    def predictor(self) -> TextPredictor:
        assert self.copy
        model = load_model(self.copy, self.device, use_cache=False)
        require(model.task == "next", f"{self.name} is a {model.task} model, and no {self.role}")
        return cast(TextPredictor, model)
