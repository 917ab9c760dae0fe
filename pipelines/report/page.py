"""Sections to one HTML page that runs no script and fetches nothing."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.report.blocks import Block, Section, write, write_interval

if TYPE_CHECKING:
    from jinja2 import Template


def render_page(
    title: str,
    facts: Mapping[str, str | None],
    sections: Sequence[Section],
    lead: Sequence[Block] = (),
) -> str:
    """`facts` stand under the title, but for the empty ones, and `lead` before the sections."""
    page = _template().render(title=title, facts=facts, sections=sections, lead=lead)
    # A file's name can hold bytes that are no text.
    return page.encode(errors="replace").decode()


@cache
def _template() -> "Template":
    import jinja2  # A served model's environment does not list it.

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(write=write, write_interval=write_interval)
    environment.filters["percent"] = lambda share: f"{100 * share:.2f}%"
    return environment.get_template("page.html")
