"""Published Story Cloze accuracies."""

from typing import NamedTuple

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
