"""The plan of a reproduction: all that it takes to start it, or to resume it from any machine."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from modeling.errors import UserError, require, require_choice
from pipelines.cache import digest_of
from pipelines.configuration import flatten, settings_of
from pipelines.data.sources import Given, Sources
from pipelines.presets import load_preset
from pipelines.runs.job import MAX_SEEDS, Job
from pipelines.task import configure, find_task
from tuning.reproduce.catalogue import BUDGETS, MODELS, REPRODUCED, Budget
from tuning.reproduce.cloze_table import CLOZE
from tuning.reproduce.layout import Table
from tuning.reproduce.next_tables import CONTEXT, EVENTS, TEXT
from tuning.trials.aliases import resolve_aliases, with_versions
from tuning.trials.source import ONE_CHECKPOINT
from tuning.trials.storage import pin_storage

TABLES = {table.name: table for table in (CLOZE, TEXT, EVENTS, CONTEXT)}
WHOLE = "."  # The key in `parts` of a model that is one training.

ByTask = Mapping[str, Mapping[str, Any]]  # Settings.


@dataclass(frozen=True)
class PlannedModel:
    task: str
    preset: str
    settings: dict[str, Any]  # All of them, so that a later release's presets change nothing.
    seeds: int
    # For each folder of its checkpoints, the model whose training fills it. A baseline has none.
    parts: dict[str, str] = field(default_factory=dict)

    @property
    def encoder_names(self) -> list[str]:
        names = self.settings.get("encoder", {}).get("name", [])
        return [names] if isinstance(names, str) else names

    @property
    def encoders(self) -> list[str]:
        """The models that must be trained before it."""
        names = self.encoder_names
        return [name.removeprefix(REPRODUCED) for name in names if name.startswith(REPRODUCED)]


@dataclass(frozen=True)
class ReproductionPlan:
    tables: list[Table]
    budget: str
    settings: dict[str, Any]  # The budget's and the user's, to show.
    models: dict[str, PlannedModel]  # The rows', and those that give them a network or an encoder.
    sources: dict[str, Sources]  # By task.
    storage: str | None = None

    @classmethod
    def from_json(cls, plan: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "tables": [Table.from_json(table) for table in plan["tables"]],
            "models": {name: PlannedModel(**model) for name, model in plan["models"].items()},
            "sources": {task: Sources(**given) for task, given in plan["sources"].items()},
        }
        return cls(**plan | parts)

    def with_pinned_versions(self) -> Self:
        """Return the plan with each model alias replaced by the version that it has now."""
        versions = resolve_aliases(model.settings for model in self.models.values())
        return self.from_json(with_versions(asdict(self), versions))

    @property
    def name(self) -> str:
        return "-".join(table.name for table in self.tables)

    @property
    def encoders(self) -> list[str]:
        needed = {encoder for model in self.models.values() for encoder in model.encoders}
        return [name for name in self.models if name in needed]

    @property
    def row_models(self) -> list[str]:
        """The models that fill a row."""
        return list(dict.fromkeys(row.model for table in self.tables for row in table.rows))

    def trainings(self, names: Sequence[str]) -> list[str]:
        """Return the models that must be trained for the named ones, each once."""
        needed = {source for name in names for source in self.models[name].parts.values()}
        return [name for name in self.models if name in needed]

    def job(self, name: str, repeat: int = 0, uris: Mapping[str, str] | None = None) -> Job:
        """Return the job for one seed of a model. `uris` locate the encoders trained so far."""
        model = self.models[name]
        settings = model.settings | {"seed": model.settings["seed"] + repeat}
        if model.encoders:
            trained = {REPRODUCED + encoder: uri for encoder, uri in (uris or {}).items()}
            names = [trained.get(encoder, encoder) for encoder in model.encoder_names]
            settings["encoder"] = settings["encoder"] | {"name": names}
        return Job(model.task, model.preset, settings, self.sources[model.task], name)


def plan_reproduction(
    tables: str,
    budget: str | None,
    overrides: Mapping[str, Any],
    sources: Sources,
    encoder_data: Given = None,
    seeds: int | None = None,
    storage: str | None = None,
) -> ReproductionPlan:
    """Plan the comma-separated `tables` at a budget."""
    chosen = _parse_tables(tables)
    task, overrides = chosen[0].task, flatten(overrides)
    budget = budget or ("smoke" if sources.train == "sample" else "cpu")
    require_choice("--budget", budget, BUDGETS)
    limits = BUDGETS[budget]
    if seeds is not None:
        require(seeds in range(1, MAX_SEEDS + 1), f"--seeds must be 1 to {MAX_SEEDS}")
        limits = replace(limits, seeds={task: seeds})
    row_models = [row.model for table in chosen for row in table.rows]
    models = _plan_models(row_models, limits, {task: overrides})
    if overrides:
        _require_distinct(models, _plan_models(row_models, limits, {}))
    others = {model.task for model in models.values()} - {task}
    require(bool(others) or not encoder_data, "--encoder-data is for the cloze table; leave it out")
    text = Sources.of(encoder_data) if encoder_data else sources
    by_task = {task: sources} | dict.fromkeys(others, text)
    settings = limits.settings[task] | overrides
    return ReproductionPlan(
        chosen, budget, settings, models, by_task, storage and pin_storage(storage)
    )


def _parse_tables(listed: str) -> list[Table]:
    names = list(dict.fromkeys(name.strip() for name in listed.split(",")))
    for name in names:
        require_choice("--table", name, TABLES)
    require(
        len({TABLES[name].task for name in names}) == 1,
        "the cloze table needs stories and the others a corpus; reproduce them in two commands",
    )
    return [TABLES[name] for name in names]


def _plan_models(
    names: Sequence[str], budget: Budget, overrides: ByTask
) -> dict[str, PlannedModel]:
    """Plan the models and what they need. Of those that would train alike, the first trains."""
    planned: dict[str, PlannedModel] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop(0)) not in planned:
            planned[name] = _plan_model(name, budget, overrides)
            waiting += [*planned[name].encoders, *MODELS[name].networks.values()]
    models, by_key = {}, dict[str, str]()
    for name, entry in MODELS.items():
        if model := planned.get(name):
            trains = not entry.is_baseline and not entry.networks
            own = {WHOLE: by_key.setdefault(_training_key(model), name)} if trains else {}
            models[name] = replace(model, parts=own or entry.networks)
    return models


def _plan_model(name: str, budget: Budget, overrides: ByTask) -> PlannedModel:
    require_choice(f"the model after '{REPRODUCED}'", name, MODELS)
    entry = MODELS[name]
    preset = load_preset(budget.presets.get(entry.preset, entry.preset))
    layers = budget.settings.get(preset.task, {}), overrides.get(preset.task, {}), entry.settings
    try:
        config = configure(preset, ONE_CHECKPOINT, *layers)
    except UserError as error:
        raise UserError(f"for {preset.name}, {error}") from error
    require(
        not config.training.minutes,
        "training.minutes would give faster rows more examples; use training.steps or epochs",
    )
    seeds = 1 if entry.is_baseline else budget.seeds.get(preset.task, 1)
    return PlannedModel(preset.task, preset.name, settings_of(config), seeds)


def _training_key(model: PlannedModel) -> str:
    """Return a digest of the settings that affect training. One parser serves all rows."""
    adjustable = find_task(model.task).adjustable
    return digest_of({k: v for k, v in model.settings.items() if k not in adjustable})


def _require_distinct(
    models: Mapping[str, PlannedModel], without_overrides: Mapping[str, PlannedModel]
) -> None:
    for name, model in models.items():
        twin, before = model.parts.get(WHOLE, name), without_overrides.get(name)
        require(
            twin == name or (before is not None and before.parts.get(WHOLE) == twin),
            f"with these settings, {name} and {twin} are one model; leave out what the rows vary",
        )
