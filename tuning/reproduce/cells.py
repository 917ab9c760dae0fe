"""A table's findings as cells of plain text."""

from tuning.reproduce.claims import CheckResult
from tuning.reproduce.layout import SPEED, Column
from tuning.reproduce.table_results import TableResults

Grid = list[dict[str, str]]  # Rows, each by the columns' titles.


def figure_grid(findings: TableResults) -> Grid:
    rows, grid = findings.table.rows, []
    has_regimes = any(map(findings.regime, rows))
    for row in rows:
        cells = {"System": row.label}
        cells |= {"Regime": findings.regime(row) or "-"} if has_regimes else {}
        for column in findings.columns:
            ours = "failed" if row.model in findings.failures else "-"
            if figure := findings.figures.get((row.model, column.key)):
                ends = (_number(one, column) for one in (figure.value, figure.low, figure.high))
                ours = "{} ({} to {})".format(*ends)
            theirs = row.published.get(column.key)
            cells[title_of(column)] = ours
            cells[f"{column.title}, published"] = "-" if theirs is None else _number(theirs, column)
        grid.append(cells)
    return grid


def claim_grid(findings: TableResults) -> Grid:
    """A row for each check. A claim and its verdict stand in the first of its rows."""
    labels = {row.model: row.label for row in findings.table.rows}
    grid = []
    for judged in findings.verdicts:
        for number, tested in enumerate([*judged.checks, *judged.premises]):
            check = tested.check
            between = " over " if check.metric == SPEED else " minus "
            models = between.join(labels[one] for one in (check.model, check.against) if one)
            given = "premise, " if number >= len(judged.checks) else ""
            grid.append(
                {
                    "Claim": "" if number else judged.claim.text,
                    "Verdict": "" if number else judged.verdict.value,
                    "Check": f"{given}{check.metric.replace('_', ' ')}: {models}",
                    **_measured(tested),
                    "Outcome": tested.verdict.value,
                }
            )
    return grid


def claim_lines(findings: TableResults) -> str:
    """For a terminal, which the grid is too wide for."""
    lines = []
    for row in claim_grid(findings):
        lines += [f"{row['Verdict']}: {row['Claim']}"] if row["Claim"] else []
        bounds = row["Must be"] and f", and must be {row['Must be']}"
        lines.append(f"  {row['Check']} is {row['Is']}{bounds}")
    return "\n".join(lines)


def title_of(column: Column) -> str:
    return f"{column.title}, %" if column.percent else column.title


def _number(value: float, column: Column) -> str:
    return f"{100 * value if column.percent else value:.{column.digits}f}"


def _measured(tested: CheckResult) -> dict[str, str]:
    if not (estimate := tested.estimate):
        return {"Must be": "", "Is": f"not tested: {tested.obstacle}"}
    check, scale = tested.check, 100 if estimate.is_share else 1
    bounds = [
        f"{word} {scale * bound:g}"
        for word, bound in (("above", check.above), ("below", check.below))
        if bound is not None
    ]
    sign = "+" if check.against and check.metric != SPEED else ""
    ends = (f"{scale * one:{sign}.2f}" for one in (estimate.value, estimate.low, estimate.high))
    return {"Must be": " and ".join(bounds), "Is": "{} ({} to {})".format(*ends)}
