"""The figures of Pichotta and Mooney 2016, in the units of our own metrics."""

from typing import NamedTuple

from pipelines.tasks.next.config import NextConfig


class PaperRow(NamedTuple):
    name: str
    scores: dict[str, float]


def _text(bleu: float, without_penalty: float, unigrams: float) -> dict[str, float]:
    return {
        "bleu": bleu,
        "bleu_without_brevity_penalty": without_penalty,
        "unigram_precision": unigrams,
    }


def _events(accuracy: float, partial_credit: float) -> dict[str, float]:
    return {"event_accuracy": accuracy, "partial_credit": partial_credit}


# Pichotta and Mooney 2016, by the system, whether it has attention, and its sentences of context.
NEXT_ROWS = {
    ("t1-t1", False, 1): PaperRow("t1 → t1 (Table 1)", _text(1.88, 1.88, 22.6)),
    ("e1-e2-t2", False, 1): PaperRow("e1 → e2 → t2 (Table 1)", _text(0.34, 0.66, 19.9)),
    ("e1-e2-t2", True, 1): PaperRow(
        "e1 → e2 → t2 with attention (Table 1)", _text(0.30, 0.39, 15.8)
    ),
    ("t1-t2", False, 1): PaperRow(
        "t1 → t2 (Tables 1 and 2)", _text(5.20, 7.84, 30.9) | _events(0.020, 0.303)
    ),
    ("t1-t2", True, 1): PaperRow(
        "t1 → t2 with attention (Tables 1 and 2)", _text(4.68, 8.09, 32.2) | _events(0.020, 0.277)
    ),
    ("t1-t2", False, 3): PaperRow(
        "t1 → t2 from three sentences (Table 3)", _text(5.82, 9.35, 31.2)
    ),
    ("t1-t2", False, 5): PaperRow("t1 → t2 from five sentences (Table 3)", _text(6.83, 6.83, 21.4)),
    ("most-common", False, 1): PaperRow("most common event (Table 2)", _events(0.002, 0.265)),
    ("e1-e2first", False, 1): PaperRow("e1 → e2[0] (Table 2)", _events(0.023, 0.267)),
    ("e1-e2first", True, 1): PaperRow("e1 → e2[0] with attention (Table 2)", _events(0.022, 0.256)),
}
# Trained for half as long as Table 1's, and scored on validation, as all of Table 3 is.
FROM_ONE_SENTENCE = PaperRow("t1 → t2 from one sentence (Table 3)", _text(5.80, 8.59, 29.4))


def paper_row(config: NextConfig) -> PaperRow | None:
    """Return the paper's scores for the configured system, if the paper has that system."""
    system = config.system
    if not system.spec.stages:  # No setting changes what a baseline does.
        return NEXT_ROWS.get((system.name, False, 1))
    if system.subwords or config.model.pointer:
        return None
    return NEXT_ROWS.get((system.name, config.model.attention, system.context))
