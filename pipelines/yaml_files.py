"""Presets and search spaces: bundled YAML files by their name, or the user's own by their path."""

from pathlib import Path
from typing import Any

import yaml

from modeling.errors import UserError, require, suggestion


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would keep the last of two entries, and drop the other in silence."""
        seen = set()
        for key, _ in node.value:
            if (text := str(key.value)) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} gives {text} a second time")
            seen.add(text)
        return super().construct_mapping(node, deep)


def names_in(folder: Path) -> list[str]:
    paths = folder.rglob("*.yaml")
    return sorted(path.relative_to(folder).with_suffix("").as_posix() for path in paths)


def read_named(name: str, folder: Path, kind: str) -> tuple[Path, Any]:
    names = names_in(folder)
    path = folder / f"{name}.yaml" if name in names else Path(name).expanduser()
    require(
        path.is_file(),
        f"'{name}' is neither a {kind} nor a file; `thenwhat presets` lists them."
        + suggestion(name, [known for known in names if known.endswith(f"/{name}")] or names, 0.4),
    )
    try:
        return path, yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
