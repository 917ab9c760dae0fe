"""Refusing a wrong path, setting or column before a command spends seconds on its imports.

The command itself checks all of them again, so whatever cannot be known yet is passed over.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pipelines.configuration import require_known, resolve
from pipelines.data.readers import ColumnsConfig, ReadOptions, read_records
from pipelines.data.readers.contexts import read_contexts
from pipelines.data.readers.options import TextConfig
from pipelines.data.sources import require_found
from pipelines.presets import BUNDLED_PRESETS, DEFAULT_PRESET
from thenwhat.flags import source_of

COLUMNS = "columns."
DATA_FLAGS = ("data", "valid", "test", "encoder_data", "input")
# `python -m docs.generate_settings` writes it, since the settings' own classes import torch.
SETTING_KEYS = Path(__file__).with_name("setting_keys.txt")


def check_early(verb: str, arguments: Mapping[str, Any]) -> None:
    for flag in DATA_FLAGS:
        require_found(arguments.get(flag))
    settings = arguments.get("settings", {})
    require_known(settings, SETTING_KEYS.read_text(encoding="utf-8").split())
    # A stored model or the user's preset may name columns of its own.
    preset = arguments.get("model", arguments.get("preset", DEFAULT_PRESET))
    is_bundled = preset in BUNDLED_PRESETS and not Path(preset).exists()
    if not is_bundled or any(map(arguments.get, ("init_from", "resume", "skip_bad_rows"))):
        return
    if preset.startswith("cloze/") and verb in ("train", "preprocess", "evaluate", "predict"):
        _read_first_rows(read_records, arguments)
    elif preset.startswith("next/") and verb == "predict":
        _read_first_rows(partial(read_contexts, for_writer=True), arguments)


def _read_first_rows(
    read: Callable[[str, ReadOptions], Iterator[object]], arguments: Mapping[str, Any]
) -> None:
    settings = arguments.get("settings", {})
    named = {k.removeprefix(COLUMNS): v for k, v in settings.items() if k.startswith(COLUMNS)}
    options = ReadOptions(
        resolve(ColumnsConfig, named) if named else ColumnsConfig(),
        TextConfig(settings.get("corpus.language", TextConfig.language)).language,
        keep_columns="input" in arguments,
    )
    logging.disable(logging.WARNING)  # The real reading gives the warnings.
    try:
        for parts in filter(None, map(arguments.get, DATA_FLAGS)):
            # A bare name may be a data set's, and a pipe can be read only once.
            if all(path.suffix and path.is_file() for path in map(Path, parts)):
                next(read(str(source_of(parts)), options))
    finally:
        logging.disable(logging.NOTSET)
