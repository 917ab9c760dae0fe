"""Figures from the literature, in the units of our own metrics."""

from typing import NamedTuple

from pipelines.next.config import NextConfig

# By the digest of their items, so a file's name and format do not matter.
STORY_CLOZE_2016 = {
    "8839befade2db394e4c5c54a526fe6a6": "validation",
    "a107683cfc95ea3aaa79a4e161b0ba97": "test",
}


class ClozeFigure(NamedTuple):
    system: str
    source: str
    validation: float | None
    test: float


JENDELE = "Jendele et al."
ROEMMELE = "Roemmele et al. 2017"
COURSE = "ETH course report, 2019"  # In nicolas-kuechler/eth-nlu-story-cloze-task-2019.

CLOZE_FIGURES = {
    "zero-shot": [ClozeFigure("GPT-3, 175B", "Brown et al. 2020", None, 0.832)],
    "stories-only": [
        ClozeFigure("GRU, six random endings", ROEMMELE, 0.645, 0.632),
        ClozeFigure("GRU, mixed endings", ROEMMELE, 0.656, 0.672),
        ClozeFigure("GRU", JENDELE, 0.703, 0.675),
        ClozeFigure("LSTM", JENDELE, 0.697, 0.697),
        ClozeFigure("Vanilla RNN", JENDELE, 0.597, 0.568),
        ClozeFigure("Bidirectional GRU", JENDELE, 0.684, 0.678),
        ClozeFigure("GRU, Bahdanau attention", JENDELE, 0.697, 0.657),
        ClozeFigure("GRU, Luong attention", JENDELE, 0.700, 0.675),
        ClozeFigure("Temporal CNN", JENDELE, 0.689, 0.661),
        ClozeFigure("BERT, one choice made on test", COURSE, None, 0.742),
    ],
    "cloze-labelled": [
        ClozeFigure("GRU, shifted ending (doubtful)", JENDELE, 0.682, 0.674),
        ClozeFigure("Ending only", "Cai et al. 2017", None, 0.725),
        ClozeFigure("Srinivasan et al. 2018", "as in Radford et al. 2018", None, 0.765),
        ClozeFigure("GPT-1", "Radford et al. 2018", None, 0.865),
        ClozeFigure("BERT-base", COURSE, None, 0.872),
        ClozeFigure("TransBERT", "Li et al. 2019", None, 0.918),
    ],
}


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
    system = config.system
    if not system.design.stages:  # No setting changes what a baseline does.
        return NEXT_ROWS.get((system.name, False, 1))
    if system.subwords or config.model.pointer:
        return None
    return NEXT_ROWS.get((system.name, config.model.attention, system.context))
