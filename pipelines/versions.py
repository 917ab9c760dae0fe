"""Which registered version a model URI means now."""

import re

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from modeling.errors import UserError, require

URI = re.compile(r"models:/(?P<name>[^/@]+)(?:/(?P<version>\d+|latest)|@(?P<alias>[\w-]+))?")


def find_version(client: MlflowClient, model: str) -> tuple[str, str]:
    """The name and the number."""
    parts = URI.fullmatch(model)
    if not parts or not (parts["version"] or parts["alias"]):
        raise UserError(
            f"'{model}' is no registered version; give one such as models:/story-cloze/2"
        )
    name, version = parts["name"], parts["version"]
    aliases = aliases_of(client, name)
    if parts["alias"]:
        require(parts["alias"] in aliases, f"{name} has no @{parts['alias']}")
        return name, aliases[parts["alias"]]
    if version == "latest":
        latest = client.get_registered_model(name).latest_versions
        version = max((int(one.version) for one in latest), default=0)
    return name, str(int(version))


def aliases_of(client: MlflowClient, name: str) -> dict[str, str]:
    try:
        aliases = client.get_registered_model(name).aliases
    except MlflowException as error:
        raise UserError(
            f"cannot find the model {name} ({error.message}); the Models page of `mlflow ui` "
            "lists the names"
        ) from error
    return {alias: str(version) for alias, version in aliases.items()}


def uri_of(name: str, version: str) -> str:
    return f"models:/{name}/{version}"
