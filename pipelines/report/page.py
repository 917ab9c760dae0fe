"""Renders sections as one HTML page that runs no script and fetches nothing."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.report.blocks import Block, Section, format_interval, format_value

if TYPE_CHECKING:
    from jinja2 import Template


def render_page(
    title: str,
    facts: Mapping[str, str | None],
    sections: Sequence[Section],
    lead: Sequence[Block] = (),
) -> str:
    """Render the title, the `facts` that are not empty, the `lead` blocks and the sections."""
    page = _template().render(title=title, facts=facts, sections=sections, lead=lead)
    # A file's name can hold bytes that are no text.
    return page.encode(errors="replace").decode()


@cache
def _template() -> "Template":
    # A served model imports this module, and its environment has neither jinja2 nor matplotlib.
    import jinja2

    from pipelines.report.charts import bar_ticks, to_svg

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(format_value=format_value, format_interval=format_interval)
    environment.globals.update(to_svg=to_svg, bar_ticks=bar_ticks)
    environment.filters["percent"] = lambda share: f"{100 * share:.2f}%"
    return environment.get_template("page.html")
