"""Which registered version a model URI means now."""

import re

from mlflow import MlflowClient
from mlflow.entities.model_registry import RegisteredModel
from mlflow.exceptions import MlflowException

from modeling.errors import UserError, require, require_no_credentials
from pipelines.tracking.store import connect

URI = re.compile(r"models:/(?P<name>[^/@]+)(?:/(?P<version>[^/@]+)|@(?P<alias>[\w-]+))?")


def find_version(client: MlflowClient, model: str) -> tuple[str, str]:
    """Return the registered name and the version number behind a model URI."""
    parts = URI.fullmatch(model)
    if not parts or not (parts["version"] or parts["alias"]):
        raise UserError(
            f"'{model}' is no registered version; give one such as models:/story-cloze/2"
        )
    name, alias, version = parts["name"], parts["alias"], parts["version"]
    registered = _registered(client, name)
    if alias and alias.lower() != "latest":
        require(alias in registered.aliases, f"{name} has no @{alias}")
        return name, str(registered.aliases[alias])
    if version and version.isdecimal():
        return name, str(int(version))
    stage = (alias or version).lower()
    newest = [
        int(latest.version)
        for latest in registered.latest_versions or ()  # One for each stage.
        if stage in ("latest", latest.current_stage.lower())
    ]
    require(bool(newest), f"{name} has no version '{alias or version}'")
    return name, str(max(newest))


def pin_version(model: str) -> str:
    """Return a model's name as a run records it: with its version number, if it has one."""
    require_no_credentials(model)
    parts = URI.fullmatch(model)
    if not parts or not (parts["version"] or parts["alias"]):
        return model
    return uri_of(*find_version(connect(must_exist=True), model))


def tags_of(model: str) -> dict[str, str]:
    """Return the tags of the version that a pinned URI names. Any other model has none."""
    parts = URI.fullmatch(model)
    if not parts or not parts["version"]:
        return {}
    try:
        return dict(MlflowClient().get_model_version(parts["name"], parts["version"]).tags)
    except MlflowException as error:
        raise UserError(f"cannot load {model} ({error.message})") from None


def aliases_of(client: MlflowClient, name: str) -> dict[str, str]:
    return {alias: str(version) for alias, version in _registered(client, name).aliases.items()}


def _registered(client: MlflowClient, name: str) -> RegisteredModel:
    try:
        return client.get_registered_model(name)
    except MlflowException as error:
        raise UserError(
            f"cannot find the model {name} ({error.message}); the Model registry of `mlflow ui` "
            "lists the names"
        ) from None


def uri_of(name: str, version: str) -> str:
    return f"models:/{name}/{version}"
