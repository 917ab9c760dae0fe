"""Model aliases in settings, resolved once so that all trials and the winner use one version."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from modeling.errors import UserError
from pipelines import tracking
from pipelines.store import versions


def resolve_aliases(settings: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Map each `models:/NAME@ALIAS` and `models:/NAME/latest` to the URI of its version."""
    resolved: dict[str, str] = {}
    for uri in set(filter(versions.URI.fullmatch, _strings(list(settings)))):
        with suppress(UserError):  # A trainer that needs the model says how to get it.
            exact = versions.uri_of(*versions.find_version(tracking.connect(), uri))
            resolved |= {uri: exact} if exact != uri else {}
    return resolved


def with_versions(value: Any, resolved: Mapping[str, str]) -> Any:
    """Return settings, nested or flat, with each resolved alias replaced."""
    if isinstance(value, Mapping):
        return {key: with_versions(item, resolved) for key, item in value.items()}
    if isinstance(value, list):
        return [with_versions(item, resolved) for item in value]
    return resolved.get(value, value) if isinstance(value, str) else value


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)
