"""A next-sentence model that a cloze model draws on, as its scorer or for wrong endings."""

import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from modeling.errors import UserError, require
from modeling.pretrained import Pretrained
from pipelines.cache import cache_entry, digest_of, making
from pipelines.next.predictor import NextPredictor
from pipelines.trained_encoder import exact_model_name, is_trained_here

HOW_TO_TRAIN = "`thenwhat train --preset next/t1-t2 --data STORIES` makes one"


class NextSource(Pretrained):
    role = "next-sentence model"

    @classmethod
    def find(cls, name: str, device: torch.device) -> Self:
        """`name` is a folder or a model URI. A download does not last, so the cache keeps it."""
        from pipelines.registry import fetch_folder  # Late: it imports every task, and so this.

        require(is_trained_here(name), f"'{name}' is no model trained here; {HOW_TO_TRAIN}")
        try:
            name = exact_model_name(name)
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
        found = cls.find(entry["name"], device)
        require(
            found.revision == entry["revision"],
            f"{found.name} has changed since the model was trained; put it back, or use the "
            "registered model, which contains it",
        )
        return found

    @cached_property
    def predictor(self) -> NextPredictor:
        from pipelines.model_folder import load_model

        assert self.copy
        model = load_model(self.copy, self.device, use_cache=False)
        if not isinstance(model, NextPredictor):
            raise UserError(f"{self.name} is a {model.task} model, and no {self.role}")
        return model

    def save(self, folder: Path, bundle: bool) -> None:
        from pipelines.model_folder import save_model

        save_model(self.predictor, folder, bundle=bundle)
