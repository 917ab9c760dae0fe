"""Move a registered model's @champion on evidence, and back again."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from modeling.errors import UserError, require, require_choice
from modeling.metrics.intervals import direction
from pipelines import tracking
from pipelines.compare import log_comparison
from pipelines.comparison import Comparison, score_alike
from pipelines.sources import NAMED, name_of
from pipelines.versions import URI, aliases_of, find_version, uri_of

CHAMPION, PREVIOUS = "champion", "previous"


@dataclass(frozen=True)
class Rule:
    metric: str | None = None
    margin: float = 0.0
    force: bool = False

    def __post_init__(self) -> None:
        require(math.isfinite(self.margin), "--margin must be a number")


@dataclass(frozen=True)
class Decision:
    moved: bool
    champion: str  # Afterwards.
    reason: str
    comparison: Comparison | None = None
    metric: str | None = None

    @property
    def notes(self) -> list[str]:
        return self.comparison.notes if self.comparison else []

    def as_json(self) -> dict[str, Any]:
        scored = self.comparison.as_json() if self.comparison else {}
        verdict = {"promoted": self.moved, "champion": self.champion, "reason": self.reason}
        return scored | verdict | {"metric": self.metric}

    def as_text(self) -> str:
        scored = f"{self.comparison.as_text()}\n\n" if self.comparison else ""
        state = "is now" if self.moved else "stays"
        return f"{scored}@champion {state} {self.champion}: {self.reason}."


def promote(
    model: str,
    data: str | None,
    rule: Rule,
    overrides: Mapping[str, Any],
    device: str = "auto",
    score_seen: bool = False,
) -> Decision:
    client = tracking.connect(must_exist=True)
    name, version = find_version(client, model)
    champion = aliases_of(client, name).get(CHAMPION)
    require(version != champion, f"version {version} of {name} is @champion already")
    uris = [uri_of(name, one) for one in (champion, version) if one]
    if not data:
        learnt_from = _version(client, name, version).tags.get("data")
        require(learnt_from == "sample", "give --data: items that neither model was trained on")
        data = "sample"
    # Promoting is choosing, and test data chooses nothing.
    comparison = score_alike(uris, data, overrides, device, "valid", score_seen)
    if data.partition(":")[0] in NAMED:
        comparison.notes.append(f"These are the validation items of {data}.")
    _refuse_unfair(comparison)
    metric = _metric(comparison, rule)
    moves, reason = _judge(comparison, metric, rule)
    require(
        aliases_of(client, name).get(CHAMPION) == champion,
        "@champion moved while the models were scored; run this again",
    )

    tags = {"verb": "promote", "model": uris[-1], "mlflow.runName": f"promote {name}/{version}"}
    with tracking.open_run(tags | {"promoted": json.dumps(moves)}):
        log_comparison(comparison)
        mlflow.log_params({f"rule.{key}": value for key, value in vars(rule).items()})
        evidence = _evidence(comparison, metric, "promoted" if moves else "refused", reason)
        _record(client, name, version, evidence)
        if moves:
            if champion:
                client.set_registered_model_alias(name, PREVIOUS, champion)
            client.set_registered_model_alias(name, CHAMPION, version)
    return Decision(moves, uris[-1 if moves else 0], reason, comparison, metric)


def roll_back(model: str) -> Decision:
    """@previous goes, so that a second call cannot bring the rejected version back."""
    client = tracking.connect(must_exist=True)
    name = parts["name"] if (parts := URI.fullmatch(model)) else model
    aliases = aliases_of(client, name)
    require(
        aliases.get(PREVIOUS) not in (None, aliases.get(CHAMPION)),
        f"{name} has no @previous to return to",
    )
    client.set_registered_model_alias(name, CHAMPION, aliases[PREVIOUS])
    client.delete_registered_model_alias(name, PREVIOUS)
    if rejected := aliases.get(CHAMPION):
        _record(client, name, rejected, {"decision": "rolled back"})
    return Decision(True, uri_of(name, aliases[PREVIOUS]), "it was @previous")


def _version(client: MlflowClient, name: str, version: str) -> ModelVersion:
    try:
        return client.get_model_version(name, version)
    except MlflowException as error:
        raise UserError(f"cannot load {uri_of(name, version)} ({error.message})") from error


def _refuse_unfair(comparison: Comparison) -> None:
    """Not even --force passes this."""
    first, last = comparison.entrants[0], comparison.entrants[-1]
    require(
        first.config.registered_name == last.config.registered_name,
        f"{last.model} is a model of another task than {first.model}: their answers differ in kind",
    )


def _metric(comparison: Comparison, rule: Rule) -> str:
    """The default gives way to its strict form where the vocabularies differ."""
    metric = rule.metric.rpartition("/")[2] if rule.metric else comparison.metrics[0]
    require_choice("--metric", metric, comparison.metrics)
    require(
        abs(rule.margin) < 1 or not comparison.entrants[0].scores[metric].is_share,
        f"--margin is a share for {metric}, so one point is 0.01",
    )
    return metric


def _judge(comparison: Comparison, metric: str, rule: Rule) -> tuple[bool, str]:
    if not comparison.pairs:
        return True, "there was no champion"
    (gain,) = (pair.difference.gain for pair in comparison.pairs if pair.metric == metric)
    least = gain.low if direction(metric) > 0 else -gain.high
    holds = least > rule.margin
    finding = (
        f"the lower bound of the challenger's gain in {metric}, {least:+.4f}, is "
        f"{'above' if holds else 'not above'} the margin of {rule.margin:g}"
    )
    return (
        holds or rule.force,
        f"by --force, though {finding}" if rule.force and not holds else finding,
    )


def _record(client: MlflowClient, name: str, version: str, evidence: Mapping[str, str]) -> None:
    """In few tags, since the list of versions shows them all. The run keeps each figure."""
    for key, text in evidence.items():
        client.set_model_version_tag(name, version, f"promotion.{key}", text)


def _evidence(comparison: Comparison, metric: str, decision: str, reason: str) -> dict[str, str]:
    challenger = comparison.entrants[-1]
    data, finding = challenger.dataset, f"{metric} {challenger.scores[metric]}"
    for pair in comparison.pairs:
        if pair.metric == metric:
            finding += "; {difference} ({95% interval}, p {p}) against ".format_map(pair.as_row())
            finding += pair.against
    finding += f"; on {data.items:,} items of {name_of(data.source)}, {data.digest[:8]}"
    return {
        "decision": f"{decision}: {reason}",
        "evidence": finding,
        "run": str(comparison.run_id),
    }
