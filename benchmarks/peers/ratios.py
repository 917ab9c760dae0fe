"""Our default's speed as a ratio to a peer's default, and to its best that keeps the answers."""

import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

import thenwhat
from benchmarks.tables import heading, row
from benchmarks.turns import ratio_of
from pipelines.data.records import ClozeItem

KEPT = 0.99
WARM_UP_ITEMS = 2


class Run(NamedTuple):
    rate: float  # Items a second.
    answers: Sequence[object] = ()  # For the first items. None are given by an untrained peer.


class Form(NamedTuple):
    name: str
    run: Callable[[], Run]


def timed(name: str, answer: Callable[[Sequence], Sequence[object]], items: Sequence) -> Form:
    def run() -> Run:
        answer(items[:WARM_UP_ITEMS])
        started = time.perf_counter()
        answers = answer(items)
        return Run(len(items) / (time.perf_counter() - started), answers)

    return Form(name, run)


def choosing(preset: str, items: Sequence[ClozeItem]) -> Form:
    """Return a ready cloze preset as users call it. An answer is the index of an ending."""
    model = thenwhat.load(preset, device="cpu")

    def choose(some: Sequence[ClozeItem]) -> list[int]:
        rows = ({"context": list(item.context), "endings": list(item.endings)} for item in some)
        return [answer["choice"] - 1 for answer in model.predict(rows)]

    return timed("thenwhat", choose, items)


def compare(work: str, default: Form, others: Sequence[Form], ours: Form, rounds: int) -> list[str]:
    """Try each form once, let three take turns, and return the cells of the final table.

    The first of the peer's `others` must be in float32, since its answers count as the right ones.
    """
    heading(work, "Items a second", "Answers kept")
    faithful, kept, exact = {}, {}, None
    for form in (*others, default, ours):
        run = form.run()
        exact = exact or run.answers
        same = [own == right for own, right in zip(run.answers, exact, strict=False)]
        kept[form] = f"{sum(same)} of {len(same)}" if same else ""
        row(form.name, f"{run.rate:.1f}", kept[form])
        if form is not ours and sum(same) >= KEPT * len(same):
            faithful[form] = run.rate
    best = max(faithful, key=faithful.__getitem__)
    rates = {form: list[float]() for form in (default, best, ours)}
    for _ in range(rounds):
        for form, own in rates.items():
            own.append(form.run().rate)
    ratios = (ratio_of(rates[ours], rates[peer]) for peer in (default, best))
    return [work, f"{median(rates[ours]):.1f}", kept[ours], *ratios, best.name]
