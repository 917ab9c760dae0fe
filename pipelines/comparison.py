"""Several models' scores on the same items, and the differences between them."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from modeling.devices import choose_device
from modeling.errors import require
from modeling.metrics.intervals import Estimate
from modeling.metrics.paired import Difference, are_comparable, difference
from pipelines.loading import fetch_model
from pipelines.overlap import Seen
from pipelines.protocols import Predictor
from pipelines.results import Dataset, Result
from pipelines.selection import as_table


class Entrant(NamedTuple):
    model: str
    config: Any
    result: Result

    @property
    def scores(self) -> dict[str, Estimate]:
        (scores,) = self.result.scores.values()
        return scores

    @property
    def dataset(self) -> Dataset:
        (dataset,) = self.result.data.datasets.values()
        return dataset


class Pair(NamedTuple):
    model: str
    against: str
    metric: str
    difference: Difference

    def as_json(self) -> dict[str, Any]:
        gain = self.difference.gain
        numbers = {"difference": gain.value, "low": gain.low, "high": gain.high}
        names = {"model": self.model, "against": self.against, "metric": self.metric}
        return names | numbers | {"p_value": self.difference.p_value}

    def as_row(self) -> dict[str, str]:
        gain, p_value = self.difference.gain, self.difference.p_value
        scale, unit = (100, " points") if gain.is_share else (1, "")
        value, low, high = (f"{scale * one:+.2f}" for one in (gain.value, gain.low, gain.high))
        return {
            "metric": self.metric,
            "difference": value + unit,
            "95% interval": f"{low} to {high}",
            "p": f"{p_value:.2g}",
        }


@dataclass
class Comparison:
    entrants: list[Entrant]
    metrics: list[str]  # Those that mean the same for all of them.
    pairs: list[Pair]
    notes: list[str] = field(default_factory=list)
    run_id: str | None = None

    def as_json(self) -> dict[str, Any]:
        models = [
            {
                "model_uri": one.model,
                "regime": one.result.regime,
                "metrics": one.result.metrics,
                "files": one.result.as_json()["files"],
            }
            for one in self.entrants
        ]
        return {
            "run_id": self.run_id,
            "items": self.entrants[0].dataset.items,
            "label": self.entrants[0].dataset.label,
            "counts": self.entrants[0].result.data.counts,
            "left_out": self.entrants[0].result.data.left_out,
            "models": models,
            "differences": [pair.as_json() for pair in self.pairs],
            "notes": self.notes,
        }

    def as_text(self) -> str:
        metric, dataset = self.metrics[0], self.entrants[0].dataset
        label = f", {dataset.label}" if dataset.label else ""
        regimes = any(one.result.regime for one in self.entrants)
        scores = [
            {"model": one.model}
            | ({"regime": one.result.regime} if regimes else {})
            | {f"{metric} on {dataset.items:,} items{label}": one.scores[metric]}
            for one in self.entrants
        ]
        by_file = [
            {"model": one.model, "file": own.file, "items": own.items, own.metric: own.score}
            for one in self.entrants
            for some in one.result.files.values()
            for own in some
        ]
        parts = [as_table(rows) for rows in (scores, by_file) if rows]
        for model, against in dict.fromkeys((pair.model, pair.against) for pair in self.pairs):
            rows = [
                one.as_row() for one in self.pairs if (one.model, one.against) == (model, against)
            ]
            parts.append(f"{model} minus {against}:\n{as_table(rows)}")
        return "\n\n".join(parts)


def score_alike(
    models: Sequence[str],
    data: str,
    overrides: Mapping[str, Any],
    device: str,
    split: str = "test",
    score_seen: bool = False,
) -> Comparison:
    """On the items that none of them has seen. Each model stands against those before it."""
    with ExitStack() as stack:
        where = choose_device(device)
        loaders = {
            model: partial(stack.enter_context(fetch_model(model)), where, overrides=overrides)
            for model in models
        }
        # Each is loaded twice, so that only one is in memory at a time.
        known = {model: _task_and_seen(load()) for model, load in loaders.items()}
        for model, (task, _) in known.items():
            require(
                task == known[models[0]][0], f"{model} is a model of another task than {models[0]}"
            )
        seen, entrants = Seen.join(seen for _, seen in known.values()), []
        for model, load in loaders.items():
            predictor = load()
            entrants.append(
                Entrant(model, predictor.config, predictor.evaluate(data, split, score_seen, seen))
            )
            del predictor
    for entrant in entrants:
        require(
            entrant.dataset == entrants[0].dataset,
            f"{entrant.model} and {models[0]} would be scored on different items, because their "
            "corpus, split or scoring settings differ; give a file of its own as --data, and one "
            "--scoring.limit",
        )
    first = entrants[0]
    shared = [name for name in first.scores if all(name in one.scores for one in entrants)]
    metrics = [
        name
        for name in dict.fromkeys([*first.config.selection_metrics, *shared])
        if name in shared
        and all(are_comparable(first.scores[name], one.scores[name]) for one in entrants)
    ]
    require(
        bool(metrics),
        "these models share no score. Text and events compare on events, with --scoring.events "
        "true, and on the events of one --parser. Skip-thought models compare only if they have "
        "one vocabulary; otherwise compare cloze models that use them",
    )
    pairs = [
        Pair(later.model, earlier.model, name, difference(later.scores[name], earlier.scores[name]))
        for earlier, later in combinations(entrants, 2)
        for name in metrics
    ]
    left_out = [name for name in shared if name not in metrics and first.scores[name].evidence]
    return Comparison(entrants, metrics, pairs, _notes(entrants, left_out))


def _task_and_seen(predictor: Predictor) -> tuple[str, Seen]:
    return predictor.task, predictor.seen


def _notes(entrants: Sequence[Entrant], left_out: Sequence[str]) -> list[str]:
    common = [
        n for n in entrants[0].result.data.notes if all(n in e.result.data.notes for e in entrants)
    ]
    own = [f"{e.model}: {n}" for e in entrants for n in e.result.data.notes if n not in common]
    notes = [*common, *own]
    if left_out:
        notes.append(
            f"Not compared: {', '.join(left_out)}. These depend on a model's vocabulary, training "
            "data or parser, in which the models differ."
        )
    if len({one.result.regime for one in entrants}) > 1:
        notes.append("The models differ in their regime, so they did not learn from like data.")
    if len(entrants) > 2:
        notes.append(
            "Each p-value stands alone: among many, one in twenty is below 0.05 by chance."
        )
    return notes
