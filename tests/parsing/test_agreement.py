import numpy as np
import pytest

from benchmarks.event_agreement import agreement, main, sentence_counts
from modeling.text.events import Event
from tests.parsers import TREEBANK


def test_scores_of_known_counts():
    left, ran = Event("left", "He"), Event("ran", "He")
    rows = [sentence_counts([left, ran], [left, Event("ran"), ran]), sentence_counts([left], [])]
    scores = agreement(np.array(rows))
    assert scores["event precision"].value == pytest.approx(2 / 3)
    assert scores["event recall"].value == pytest.approx(2 / 3)
    first = scores["first-event accuracy"]
    assert (first.value, first.low, first.high) == (0.5, 0, 1)


def test_the_benchmark_runs(stanza_folder, capsys):
    main([str(TREEBANK), "--model", str(stanza_folder), "--device", "cpu"])
    printed = capsys.readouterr().out
    assert "4 documents, 35 sentences" in printed
    assert "event F1              1.000  [1.000, 1.000]" in printed
