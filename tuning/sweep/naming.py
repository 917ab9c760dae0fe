"""Finding the preset that describes a trial's model."""

from collections.abc import Mapping
from typing import Any

from pipelines.configuration import flatten, settings_of
from pipelines.presets import Preset, bundled_presets
from pipelines.task import configure, find_task
from tuning.trials.aliases import with_versions
from tuning.trials.trial import format_values


class PresetNames:
    """Names trials by preset, since a search can turn `cloze/gru` into a vanilla RNN."""

    def __init__(self, base: Preset, versions: Mapping[str, str]) -> None:
        self.base = base.name
        presets = [base, *(other for other in bundled_presets() if other.task == base.task)]
        self.defaults = flatten(settings_of(find_task(base.task).config()))
        self.stated: dict[str, dict[str, Any]] = {}  # What each preset's file sets.
        for preset in presets:
            full = with_versions(flatten(settings_of(configure(preset))), versions)
            self.stated.setdefault(
                preset.name, {key: full[key] for key in flatten(preset.settings)}
            )

    def name(self, settings: Mapping[str, Any]) -> str:
        """Return the preset that matches the settings best, and in a tie the sweep's own.

        Only that one may be contradicted, and its name then says where.
        """
        flat = flatten(settings)
        changed = {
            name: {key: flat[key] for key, value in stated.items() if flat[key] != value}
            for name, stated in self.stated.items()
        }

        def match(name: str) -> int:
            distinctive = {k for k, value in self.stated[name].items() if value != self.defaults[k]}
            return len(distinctive - changed[name].keys()) - len(changed[name])

        best = max(
            (name for name in self.stated if name == self.base or not changed[name]), key=match
        )
        return f"{best} with {format_values(changed[best])}" if changed[best] else best
