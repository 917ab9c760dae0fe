"""What a reproduction found: each table's figures beside the published ones, and its verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from modeling.metrics.intervals import Estimate
from pipelines.tasks.cloze.published import STORY_CLOZE_2016
from tuning.reproduce.claims import CheckResult, ClaimResult, Scores, judge
from tuning.reproduce.layout import Column, Row, Table
from tuning.reproduce.plan import ReproductionPlan
from tuning.reproduce.scores import ModelScores
from tuning.reproduce.statistics import mean_over_seeds
from tuning.trials.trial import label

SPLITS = {"valid": "validation", "test": "test"}
SMOKE = "The smoke budget only shows that every row runs. Its scores and verdicts mean nothing."
ONE_SEED = "Each model was trained once, so intervals and verdicts cover the items, not the seed."
NOT_2016 = (
    "The published figures are from the 2016 Story Cloze sets, and these items are not those. "
    "They are for orientation, and rank nothing."
)


@dataclass(frozen=True)
class TableResults:
    """Of one table."""

    table: Table
    plan: ReproductionPlan
    scores: Scores
    failures: Mapping[str, str]

    @cached_property
    def columns(self) -> list[Column]:
        """Without those of a split that was not given. If every row failed, that is unknown."""
        splits = {split for one in self._firsts.values() for split in one.datasets}
        given = [column for column in self.table.columns if column.split in splits]
        return given or self.table.columns

    @cached_property
    def figures(self) -> dict[tuple[str, str], Estimate]:
        """By model and column."""
        return {
            (name, key): mean_over_seeds([one.estimates[key] for one in self.scores[name]])
            for name, first in self._firsts.items()
            for key in (column.key for column in self.columns)
            if key in first.estimates
        }

    @cached_property
    def verdicts(self) -> list[ClaimResult]:
        return [judge(claim, self.scores, self.columns[-1].split) for claim in self.table.claims]

    def regime(self, row: Row) -> str | None:
        return self._firsts[row.model].regime if row.model in self._firsts else None

    def figure_records(self) -> list[dict[str, Any]]:
        """One for each row and column, in the metrics' own units."""
        records = []
        for row in self.table.rows:
            seeds, failure = self.scores.get(row.model, ()), self.failures.get(row.model)
            for column in self.columns:
                names = {"table": self.table.name, "row": row.label, "model": row.model}
                dataset = seeds[0].datasets.get(column.split) if seeds else None
                records.append(
                    names
                    | {"regime": self.regime(row), "split": column.split, "metric": column.metric}
                    | _interval(self.figures.get((row.model, column.key)))
                    | {
                        "published": row.published.get(column.key),
                        "items": dataset and dataset.items,
                        "seeds": len(seeds),
                        "model_uris": " ".join(one.model_uri for one in seeds),
                        # Our word first, so that no spreadsheet takes the cause for a formula.
                        "note": failure and f"failed: {failure}",
                        "budget": self.plan.budget,
                    }
                )
        return records

    def claim_records(self) -> list[dict[str, Any]]:
        return [
            {
                "table": self.table.name,
                "claim": one.claim.name,
                "text": one.claim.text,
                "verdict": one.verdict.value,
                "split": one.split,
                "budget": self.plan.budget,
                "checks": [_check_record(tested, False) for tested in one.checks]
                + [_check_record(tested, True) for tested in one.premises],
            }
            for one in self.verdicts
        ]

    @cached_property
    def notes(self) -> list[str]:
        plan, table = self.plan, self.table
        seeds = max(plan.models[row.model].seeds for row in table.rows)
        means = f"Figures are means of {seeds} seeds, and intervals cover the seeds too."
        split = SPLITS[self.columns[-1].split]
        notes = [
            *([SMOKE] if plan.budget == "smoke" else []),
            f"Budget {plan.budget}: {label(plan.settings)}.",
            *self._data_notes(),
            f"The claims of the {table.name} table are judged on the {split} items.",
            f"Intervals are 95%. {means if seeds > 1 else ONE_SEED}",
            *table.notes,
        ]
        failed = [row for row in table.rows if row.model in self.failures]
        return notes + [f"{row.label} failed: {self.failures[row.model]}" for row in failed]

    def _data_notes(self) -> list[str]:
        if not self._firsts:
            return []
        first = next(iter(self._firsts.values()))
        datasets = first.datasets.items()
        used = "; ".join(f"{split}, {one.items:,} from {one.source}" for split, one in datasets)
        notes = [f"Items: {used}."]
        is_2016 = all(
            STORY_CLOZE_2016.get(first.datasets[column.split].digest) == SPLITS[column.split]
            for column in self.columns
        )
        notes += [NOT_2016] if self.table.task == "cloze" and not is_2016 else []
        for note in dict.fromkeys(note for one in self._firsts.values() for note in one.notes):
            having = [name for name, one in self._firsts.items() if note in one.notes]
            notes.append(_whose(having, [one for one in self._firsts if one not in having]) + note)
        return notes

    @cached_property
    def _firsts(self) -> dict[str, ModelScores]:
        """A seed of each model. All its seeds have the same data."""
        rows = self.table.rows
        return {row.model: self.scores[row.model][0] for row in rows if row.model in self.scores}


def _whose(having: list[str], lacking: list[str]) -> str:
    if len(having) <= len(lacking):
        return f"For {', '.join(having)}: "
    return f"For all but {', '.join(lacking)}: " if lacking else ""


def _interval(estimate: Estimate | None) -> dict[str, Any]:
    return {key: estimate and getattr(estimate, key) for key in ("value", "low", "high")}


def _check_record(tested: CheckResult, is_premise: bool) -> dict[str, Any]:
    facts = {"outcome": tested.verdict.value, "is_premise": is_premise, "note": tested.obstacle}
    return vars(tested.check) | _interval(tested.estimate) | facts
