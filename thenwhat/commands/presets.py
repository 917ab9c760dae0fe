"""`thenwhat presets`."""

from typing import Annotated

import yaml

from pipelines.data.sources import Sources
from pipelines.presets import bundled_presets, load_preset
from thenwhat.command import Command, CommandResult, api_function
from thenwhat.display import columns
from thenwhat.flags import Flag, PresetName, as_text
from thenwhat.packages import require_own_package

PURPOSES = {
    "ready": "Ready: give one as --model with no training, or as --preset to `train`",
    "recommended": "Recommended for training",
    "report": "The Story Cloze report's models",
    "paper": "The next-sentence paper's systems",
    "script": "Script models, of what a character does next",
    "other": "Other models",
    "baseline": "Baselines and controls",
    "encoder": "Sentence encoders",
}
FIGURES = ("score", "download", "speed")
METHOD = "Speeds are on two CPU cores with AVX2. docs/results.md has each figure's method."


@api_function
def presets(
    preset: Annotated[PresetName, Flag("a name from the list, or a YAML file")] = None,
) -> CommandResult:
    """List the presets and spaces, or show every setting of a preset."""
    return _settings_of(str(as_text(preset))) if preset else _listing()


def _settings_of(preset: str) -> CommandResult:
    from pipelines.runs.job import plan_job

    job = plan_job(preset, {}, Sources.of(None))
    temperature = load_preset(preset, may_continue=True).temperature
    calibration = {} if temperature == 1 else {"temperature": temperature}
    settings = {"task": job.task, **calibration, **job.settings}
    return CommandResult(text=yaml.safe_dump(settings, sort_keys=False), json=settings)


def _listing() -> CommandResult:
    require_own_package("tuning")
    from tuning.sweep.space import bundled_spaces

    bundled, parts = bundled_presets(), []
    for purpose, heading in PURPOSES.items():
        rows = []
        for preset in bundled:
            if preset.listing["purpose"] == purpose:
                rows.append((f"  {preset.name}", preset.description))
                if figures := [preset.listing[key] for key in FIGURES if key in preset.listing]:
                    rows.append(("", "; ".join(figures)))
        parts.append(f"{heading}:\n{columns(rows)}")
    spaces = {space.name: space.description for space in bundled_spaces()}
    rows = [(f"  {name}", description) for name, description in spaces.items()]
    parts += [f"Search spaces, for `tune --space`:\n{columns(rows)}", METHOD]
    json = {
        "presets": {preset.name: preset.description for preset in bundled},
        "listings": {preset.name: preset.listing for preset in bundled},
        "spaces": spaces,
    }
    records = [{"name": p.name, "description": p.description, **p.listing} for p in bundled]
    return CommandResult(text="\n\n".join(parts), json=json, records=records)


COMMAND = Command(presets)
