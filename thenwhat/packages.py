"""A check that the internal packages, whose names are common ones, are this release's."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path


def require_own_package(name: str) -> None:
    """Import an internal package, so that no later change of `sys.path` can replace it."""
    spec, own = find_spec(name), Path(__file__).resolve().parents[1] / name / "__init__.py"
    if spec and spec.origin and Path(spec.origin).resolve() == own:
        import_module(name)
        return
    found = spec and (spec.origin or ", ".join(spec.submodule_search_locations or ()))
    raise ImportError(
        f"thenwhat needs its own package `{name}`, in {own.parent}, but that name is taken by "
        f"{found}. If that is your own code, rename it or run from another folder. If it came with "
        "a model of an earlier release, load that with thenwhat.load, or in a process of its own"
    )


require_own_package("modeling")
require_own_package("pipelines")
