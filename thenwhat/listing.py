"""The output of `thenwhat presets`: the bundled presets by purpose, and the search spaces."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from thenwhat.display import columns

if TYPE_CHECKING:
    from pipelines.configuration import Preset
    from tuning.space import Space

PURPOSES = {
    "ready": "Ready: give one as --model with no training, or as --preset to `train`",
    "recommended": "Recommended for training",
    "report": "The Story Cloze report's models",
    "paper": "The next-sentence paper's systems",
    "other": "Other models",
    "baseline": "Baselines and controls",
    "encoder": "Sentence encoders",
}
FIGURES = ("score", "download", "speed")
METHOD = "Speeds are on two CPU cores with bfloat16. docs/results.md has each figure's method."


def show(presets: Sequence["Preset"], spaces: Sequence["Space"], as_json: bool) -> None:
    described = {space.name: space.description for space in spaces}
    if as_json:
        names = {preset.name: preset.description for preset in presets}
        listings = {preset.name: preset.listing for preset in presets}
        print(json.dumps({"presets": names, "listings": listings, "spaces": described}))
        return
    for purpose, heading in PURPOSES.items():
        rows = []
        for preset in presets:
            if preset.listing["purpose"] == purpose:
                rows.append((f"  {preset.name}", preset.description))
                if figures := [preset.listing[key] for key in FIGURES if key in preset.listing]:
                    rows.append(("", "; ".join(figures)))
        print(f"{heading}:\n{columns(rows)}\n")
    rows = [(f"  {name}", description) for name, description in described.items()]
    print(f"Search spaces, for `tune --space`:\n{columns(rows)}\n\n{METHOD}")
