"""The versions of the stored formats, and all that data from earlier releases needs to be read.

Checkpoints are still at their first version, which `modeling.training.checkpoints` holds.
"""

import re
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from modeling.errors import require_readable
from pipelines.configuration import flatten
from pipelines.results import Regime

if TYPE_CHECKING:
    import numpy as np

Json = dict[str, Any]

FORMAT_VERSIONS = {"model folder": 3, "job": 3, "sweep": 3, "reproduction": 3}
TEXT_VERSION = 3  # Of the rules for sentences and tokens. A stopped run keeps its own.
# The text versions of spaCy's sentencizer, each with the READERS_VERSION of its release.
OLD_READERS = {1: 3, 2: 7}
HARD_SAMPLE = Path(__file__).parent / "sample" / "hard"
OLD_CACHE_KINDS = ("encoded", "listings", "models", "named", "pools", "tokens", "trees", "vectors")


def with_version(kind: str, content: Mapping[str, Any]) -> Json:
    """Return `content` as it is stored, under the current version of its format."""
    return {"format_version": FORMAT_VERSIONS[kind], **content}


def migrate(kind: str, stored: Mapping[str, Any], place: Path | str) -> Json:
    """Return stored content in the current format. `place` is its folder, or its run."""
    content = deepcopy(dict(stored))
    require_readable(content["format_version"], FORMAT_VERSIONS[kind], place)
    for version in range(content["format_version"], FORMAT_VERSIONS[kind]):
        MIGRATIONS[kind, version](content, Path(place))
    return content


def _model_folder_1(header: Json, folder: Path) -> None:
    header.update(temperature=1.0, sha256={})


def _model_folder_2(header: Json, folder: Path) -> None:
    header["config"] = bar_unknown(header["config"])
    if header["task"] != "cloze":
        from safetensors import safe_open

        # Without sketches no overlap can be found, so its training text may have held any story.
        with safe_open(folder / "seen.safetensors", "np") as seen:
            has_learnt = "trained_on" in seen.offset_keys() and seen.get_tensor("trained_on").size
        regime = Regime(header.get("learnt_from", Regime.STORIES_ONLY))
        header["learnt_from"] = Regime.joint(regime, Regime.STORIES_ONLY) if has_learnt else regime


def _job_1(content: Json, _: Path) -> None:
    job = content["job"]
    job.update(settings=bar_unknown(job["settings"]), sources=_sources_1(job["sources"]))


def _sweep_1(content: Json, _: Path) -> None:
    plan, content["output"] = content["plan"], content.get("output", {})
    plan["sources"], preset, space = _sources_1(plan["sources"]), plan["preset"], plan["space"]
    if preset["task"] == "next":
        # Its earlier trials could write <unk>, and those of events were ranked leniently.
        preset["settings"] = {"decoding.unknown": True} | flatten(preset["settings"])
        settings = preset["settings"] | flatten(space["settings"]) | plan["overrides"]
        if settings.get("system.name") in ("most-common", "e1-e2", "e1-e2first"):
            space["search"].setdefault("metric", "event_accuracy")


def _reproduction_1(content: Json, _: Path) -> None:
    plan, content["output"] = content["plan"], content.get("output", {})
    plan["sources"] = {task: _sources_1(sources) for task, sources in plan["sources"].items()}


def _sources_1(sources: Json) -> Json:
    """Keep the first splits, seen items and all. The sample's items were today's hard ones."""
    splits = [split for split in ("valid", "test") if sources[split] == "sample"]
    hard = {split: str(HARD_SAMPLE / f"{split}.csv") for split in splits}
    return sources | hard | {"split_version": 1, "score_seen": True, "text_version": 1}


def _job_2(content: Json, _: Path) -> None:
    content["job"]["sources"].setdefault("text_version", 2)


def _sweep_2(content: Json, _: Path) -> None:
    content["plan"]["sources"].setdefault("text_version", 2)


def _reproduction_2(content: Json, _: Path) -> None:
    for sources in content["plan"]["sources"].values():
        sources.setdefault("text_version", 2)


# By format and version, a function that changes the content into that of the next version.
MIGRATIONS: dict[tuple[str, int], Callable[[Json, Path], None]] = {
    ("model folder", 1): _model_folder_1,
    ("model folder", 2): _model_folder_2,
    ("job", 1): _job_1,
    ("job", 2): _job_2,
    ("sweep", 1): _sweep_1,
    ("sweep", 2): _sweep_2,
    ("reproduction", 1): _reproduction_1,
    ("reproduction", 2): _reproduction_2,
}


def bar_unknown(settings: Json) -> Json:
    """Turn `decoding.unknown` off. It was the default once, and so is nobody's wish."""
    if "decoding" not in settings:
        return settings
    return settings | {"decoding": settings["decoding"] | {"unknown": False}}


def migrate_vocabulary(stored: Json) -> Json:
    """Add the subword merges that a next-sentence model's vocabulary.json once lacked."""
    return {"merges": dict.fromkeys(stored["words"])} | stored


def migrate_seen(arrays: dict[str, "np.ndarray"]) -> dict[str, "np.ndarray"]:
    """Add empty sketches to the seen.safetensors of a model folder before version 3."""
    import numpy as np

    for use in ("trained_on", "chosen_on"):
        keys = arrays.setdefault(use, np.empty(0, np.int64))
        arrays.setdefault(f"{use}.sizes", np.zeros(len(keys), np.int64))
        arrays.setdefault(f"{use}.hashes", np.empty((0, 5), np.int32))
    return arrays


def replay_promotions(
    decisions: Iterable[tuple[float, int, str, str]], champion: str | None
) -> tuple[dict[str, str | None], list[tuple[str, str]]]:
    """Work out what a registry without promotion histories left unrecorded.

    `decisions` hold each version's last one: its time, the version, its text and its evidence.
    Returns the aliases as the last move left them, and the missing decisions by version.
    """
    moves = sorted(move for move in decisions if move[2].startswith(("promoted", "rolled back")))
    if not moves:
        return {}, []
    *earlier, (_, last, decision, evidence) = moves
    against = re.search(r"against models:/[^/]+/(\d+);", evidence)
    rival, is_undone = against[1] if against else None, decision.startswith("rolled back")
    aliases = {"champion": rival} if is_undone else {"champion": str(last), "previous": rival}
    missing = [
        (str(version), "replaced: by a later champion")
        for _, version, text, _ in earlier
        if text.startswith("promoted") and str(version) != aliases["champion"]
    ]
    if is_undone and rival and rival == champion:
        missing.append((rival, f"restored: by a rollback from version {last}"))
    return aliases, missing


@cache
def make_old_cache_private(root: Path, is_own: bool) -> None:
    """Close the folders that version 0.1 left open. A root that the user named stays as it is."""
    with suppress(OSError):
        kinds = (root / f"{kind}-v1" for kind in OLD_CACHE_KINDS)
        for folder in [root] if is_own else [*kinds, *root.glob("runs/" + "[0-9a-f]" * 32)]:
            with suppress(OSError):  # It is absent, read-only or another account's.
                if (mode := stat.S_IMODE(folder.stat().st_mode)) & 0o077:
                    folder.chmod(mode & ~0o077)
