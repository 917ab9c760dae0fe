"""A registered model's @champion and @previous, and the dated history of each version's decisions.

The aliases are the truth. Anyone may move them in the UI, so the tags follow them.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from pipelines.migrations import replay_promotions
from pipelines.store.versions import aliases_of

CHAMPION, PREVIOUS = "champion", "previous"
# Few tags, since the list of versions shows them all. A decision's run keeps each figure.
DECISION, EVIDENCE, RUN, HISTORY = (
    f"promotion.{key}" for key in ("decision", "evidence", "run", "history")
)
KNOWN_ALIASES = "promotion.last_known_aliases"  # A tag of the registered model.
MAX_HISTORY_CHARACTERS = 100_000  # MLflow's limit for a version's tag.


class PromotionHistory:
    def __init__(self, client: MlflowClient, name: str) -> None:
        self.client, self.name = client, name

    def sync(self) -> dict[str, str]:
        """Record any move that was made outside `promote`, and return the aliases.

        The champion that such a move replaced becomes @previous, unless that was set too.
        """
        aliases = aliases_of(self.client, self.name)
        stored = self.client.get_registered_model(self.name).tags.get(KNOWN_ALIASES)
        known = json.loads(stored) if stored else self._start_histories(aliases.get(CHAMPION))
        champion, former = aliases.get(CHAMPION), known.get(CHAMPION)
        if champion != former:
            if former and self._version(former):
                self.record(former, "replaced: @champion was moved outside promote", is_past=True)
                if aliases.get(PREVIOUS) in (known.get(PREVIOUS), champion):
                    self.client.set_registered_model_alias(self.name, PREVIOUS, former)
            if champion:
                self.record(
                    champion, "set: made @champion with no decision on record", is_past=True
                )
        return self._remember()

    def move(self, champion: str, previous: str | None) -> None:
        self.client.set_registered_model_alias(self.name, CHAMPION, champion)
        if previous:
            self.client.set_registered_model_alias(self.name, PREVIOUS, previous)
        elif aliases_of(self.client, self.name).get(PREVIOUS) == champion:
            self.client.delete_registered_model_alias(self.name, PREVIOUS)
        self._remember()

    def record(
        self,
        version: str,
        decision: str,
        run_id: str | None = None,
        evidence: str | None = None,
        is_past: bool = False,
    ) -> None:
        """Make `decision` the version's latest. If it `is_past`, it was only noticed now."""
        date = f"{'before ' if is_past else ''}{_date(datetime.now(UTC).timestamp())}"
        tags = self.client.get_model_version(self.name, version).tags
        entries = filter(None, [tags.get(HISTORY), _entry(date, decision, run_id)])
        history = "\n".join(entries)[-MAX_HISTORY_CHARACTERS:]
        new = {DECISION: f"{decision} ({date})", EVIDENCE: evidence, RUN: run_id, HISTORY: history}
        for key, text in new.items():
            if text:
                self.client.set_model_version_tag(self.name, version, key, text)
            elif key in tags:
                self.client.delete_model_version_tag(self.name, version, key)

    def _remember(self) -> dict[str, str]:
        aliases = aliases_of(self.client, self.name)
        ours = {alias: aliases[alias] for alias in (CHAMPION, PREVIOUS) if alias in aliases}
        self.client.set_registered_model_tag(self.name, KNOWN_ALIASES, json.dumps(ours))
        return aliases

    def _version(self, version: str) -> ModelVersion | None:
        try:
            return self.client.get_model_version(self.name, version)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None

    def _start_histories(self, champion: str | None) -> dict[str, str | None]:
        """Begin each version's history from its last decision, and return the known aliases."""
        latest = self.client.get_registered_model(self.name).latest_versions
        newest = max((int(version.version) for version in latest), default=0)
        versions = filter(None, (self._version(str(number + 1)) for number in range(newest)))
        decisions = []
        for version in (version for version in versions if DECISION in version.tags):
            number, tags = str(version.version), version.tags
            seconds, decision = self._decided_at(tags), tags[DECISION]
            decisions.append((seconds, int(number), decision, tags.get(EVIDENCE, "")))
            if HISTORY not in tags:
                # A rollback had no run, and left that of the promotion which it undid.
                date = _date(seconds) if seconds and decision != "rolled back" else "undated"
                entry = _entry(date, decision, tags.get(RUN))
                self.client.set_model_version_tag(self.name, number, HISTORY, entry)
        aliases, missing = replay_promotions(decisions, champion)
        for number, decision in missing:
            self.record(number, decision, is_past=True)
        return aliases

    def _decided_at(self, tags: Mapping[str, str]) -> float:
        """Return the start of the decision's run, in seconds, or 0 if that run is gone."""
        with suppress(KeyError, MlflowException):
            return float(self.client.get_run(tags[RUN]).info.start_time / 1000)
        return 0


def _date(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _entry(date: str, decision: str, run_id: str | None) -> str:
    return f"{date}, {decision}" + (f" (run {run_id})" if run_id else "")
