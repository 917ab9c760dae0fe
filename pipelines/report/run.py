"""A run's report: the sections that all tasks share, around its own task's."""

from collections.abc import Callable
from dataclasses import replace

from pipelines.data import sources
from pipelines.protocols import Predictor
from pipelines.report.blocks import Block, Section, Table, Text
from pipelines.report.curves import curve_sections
from pipelines.report.page import render_page
from pipelines.report.splits import split_name, split_scope
from pipelines.results import Result


def run_report(
    predictor: Predictor,
    task_sections: Callable[[Predictor, Result, str], list[Section]],
    result: Result,
    title: str,
    run_id: str,
) -> str:
    # Whoever reads about mistakes on the test data starts to tune on it.
    split = "valid" if "valid" in result.outputs else "test"
    scores, *details = task_sections(predictor, result, split)
    scope = split_scope(result, split)
    details = [replace(section, scope=section.scope or scope) for section in details]
    facts = {
        "Task": predictor.task,
        "Regime": predictor.regime,
        "Model": None if result.model_uri and result.model_uri in title else result.model_uri,
        "Checkpoint": result.tags.get("checkpoint"),
        "Run": run_id,
    }
    notes = [Text(note, "warning") for note in result.data.notes]
    sections = [scores, *curve_sections(run_id, result), *details, _data_section(result)]
    return render_page(title, facts, sections, notes)


def _data_section(result: Result) -> Section:
    rows = [
        [split_name(split), sources.name_of(data.source), data.digest[:12], f"{data.items:,}"]
        for split, data in result.data.datasets.items()
    ]
    blocks: list[Block] = [Table(["Split", "Source", "Digest", "Items"], rows, text_columns=3)]
    by_file = [
        [split_name(split), s.file, s.metric.replace("_", " "), f"{s.items:,}", str(s.score)]
        for split, file_scores in result.files.items()
        for s in file_scores
    ]
    if by_file:
        blocks.append(Table(["Split", "File", "Metric", "Items", "Score"], by_file, text_columns=3))
    for groups in filter(None, result.groups.values()):
        cells = [
            [g.group, g.metric.replace("_", " "), f"{g.items:,}", str(g.score)] for g in groups
        ]
        blocks.append(Table([groups[0].column, "Metric", "Items", "Score"], cells, text_columns=2))
    for split, samples in result.samples.items():
        total = result.data.datasets[split].items
        held = f"all {total:,}"
        if len(samples) < total:
            held = f"{len(samples):,}, evenly spaced, of the {total:,}"
        blocks.append(Text(f"The table {split}-samples.json holds {held} predictions.", "small"))
    return Section("Data", blocks)
