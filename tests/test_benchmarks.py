"""The benchmarks' arithmetic, and that they still run. Nothing here looks at a time."""

import os
import subprocess
import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import (
    cloze_epoch,
    cloze_step,
    gpu_check,
    kernels,
    machine,
    next_decoding,
    next_training,
    ready,
    scaling,
    splitters,
)
from benchmarks.pairs import Corpus, load_corpus, random_corpus, training_operations
from benchmarks.peers import encoders, language_models
from benchmarks.peers.ratios import Form, Run, compare
from benchmarks.peers.toolkits import read_training_log, write_corpus
from benchmarks.peers.training import try_settings
from benchmarks.plain.seq2seq import plain_loss
from benchmarks.turns import Contender, take_turns
from modeling.seq2seq.objective import NextObjective
from modeling.text.batches import Pairs, Spans
from pipelines.data.readers import read_records
from pipelines.data.sources import locate
from tests.environments import environment_of, with_dependencies
from tests.support import CPU, ROOT

BARE_MACHINE = [
    *("torch", "numpy", "safetensors", "transformers", "sentence-transformers", "sacrebleu"),
    *("scikit-learn", "pyarrow", "pyyaml", "rich", "tqdm", "pytest"),
]


@pytest.fixture
def table(capsys, monkeypatch):
    """Runs a benchmark on little data, and gives the cells of its rows."""
    monkeypatch.setitem(machine.SIZE, "cpu", 64)
    for module in (next_training, next_decoding):
        monkeypatch.setattr(module, "load_corpus", lambda _: random_corpus(1200, 80, valid=8))

    def run(module, flags):
        module.main(flags.split())
        lines = capsys.readouterr().out.splitlines()
        return [line[2:-2].split(" | ") for line in lines if line.startswith("| ")][1:]

    return run


def test_each_benchmark_prints_a_row_for_each_form(table):
    training = table(next_training, "--device cpu --seconds 0.01 --batch-size 8")
    assert [row[0] for row in training] == list(next_training.FORMS)
    decoding = table(next_decoding, "--device cpu --seconds 0.01 --sentences 2")
    assert {(row[0], row[1]) for row in decoding} == {
        (beam, softmax) for beam in "15" for softmax in ("full", "adaptive")
    }
    assert len(table(kernels, "--rounds 1 --width 4 --words 20")) == 6
    steps = table(cloze_step, "--device cpu --widths 8 --steps 1 --rounds 1 --models vanilla")
    assert [row[:3] for row in steps] == [["vanilla", "8", "plain"], ["vanilla", "8", "shared"]]


@pytest.mark.slow(reason="loads three pretrained models, each several times")
def test_the_peers_give_our_answers_in_the_benchmarks_of_pretrained_models(table, capsys):
    assert table(ready, "cloze/nli-small --seconds 0.01")[0][::2] == ["cloze/nli-small", "1.00"]
    items = list(islice(read_records(locate("sample", "valid")), 2))
    for preset in ("cloze/cosine", "cloze/nli-small"):
        encoders.compare_encoder(preset, items, 1, None)
    language_models.compare_scoring(items, 1)
    language_models.compare_writing(items, 1)
    ours = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| thenwhat")]
    assert [line.split(" | ")[-1] for line in ours] == ["2 of 2 |"] * 4


def test_a_peers_best_is_its_fastest_form_that_keeps_its_answers():
    def form(name, rate, changed=0):
        return Form(name, lambda: Run(rate, [1] * changed + [0] * (100 - changed)))

    others = [form("exact", 20), form("close", 30, 1), form("rough", 90, 2)]
    cells = compare("work", form("default", 10), others, form("ours", 60, 3), 1)
    assert cells == [
        "work",
        "60.0",
        "97 of 100",
        "6.00 (6.00 to 6.00)",
        "2.00 (2.00 to 2.00)",
        "close",
    ]


@pytest.mark.parametrize("flags", ["--tasks=decoding", "--tasks=decoding --together"])
def test_each_run_of_a_size_starts_without_the_last_ones_files(table, monkeypatch, flags):
    runs, thrice = Counter(), Event()

    def run(folder, *words):
        size = int((folder / "size").read_text())
        runs[size] += 1
        (folder / "cache").mkdir()
        if runs[1] == 3:
            thrice.set()
        if size > 1 and "together" in flags:
            assert thrice.wait(60)
        return scaling.Cost(2 * size, 100 + size)

    def steps(folder, copies):
        (folder / "size").write_text(str(copies.times))
        return [["predict"]]

    monkeypatch.setattr(scaling, "run", run)
    monkeypatch.setitem(scaling.TASKS, "decoding", steps)
    assert table(scaling, flags) == [
        ["decoding", "predict", "2", "20", "10.0", "101", "110", "1.1"]
    ]
    assert runs[10] == 1 and (runs[1] >= 3) == ("together" in flags)


def test_splitters_are_scored_on_the_boundaries_inside_paragraphs(table, monkeypatch, tmp_path):
    lines = ["# newpar", "# text = A title", "# newpar", "# text = We left.", "# text = No stop"]
    (tmp_path / "gold.conllu").write_text("\n".join([*lines, "# text = It rained."]))
    monkeypatch.setattr(splitters, "PEERS", {"spacy": splitters.PEERS["spacy"]})
    ours, peer = table(splitters, f"{tmp_path}/gold.conllu {ROOT}/benchmarks/dialogue/dev.txt")
    assert ours[:2] == ["thenwhat", "66.7"] and float(ours[2]) > 95 > float(peer[2])


def test_an_epoch_is_timed_on_fewer_stories_than_the_validation_has(capsys):
    cloze_epoch.main(["--device=cpu", "--stories=20", "--width=8"])
    assert capsys.readouterr().out.endswith(" s for 20 stories\n")


def test_a_real_corpus_gives_the_pairs_of_the_papers_network():
    corpus = load_corpus("sample")
    assert len(corpus.training) > len(corpus.valid) > 0
    assert corpus.training.target.tokens.max() < corpus.words


def test_the_work_that_a_share_credits_is_what_torch_counts(monkeypatch):
    def sentences(length):
        return Spans(np.full(8 * length, 7), np.arange(8) * length, np.full(8, length))

    pairs = Pairs(sentences(12), sentences(20))
    network = next_training.new_network(Corpus(pairs, pairs, 1200), "full", CPU)
    (batch,) = NextObjective(network, pairs, pairs, 8, True, 0).batches(0)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # Its LSTM cannot be counted.
    with FlopCounterMode(display=False) as counter:
        plain_loss(network, batch).backward()
    credited = training_operations(network, pairs) * 8 * 20
    assert credited == pytest.approx(counter.get_total_flops(), rel=0.01)


def test_the_benchmarks_for_a_gpu_import_only_modeling():
    code = (
        "import sys\n"
        "from benchmarks import cloze_epoch, cloze_step, next_decoding, next_training\n"
        "print({'thenwhat', 'tuning', 'pipelines', 'mlflow', 'ray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


@pytest.mark.slow(reason="two processes of their own import torch and transformers")
def test_the_gpu_check_runs_with_only_a_bare_machines_packages(tmp_path):
    packages = with_dependencies(BARE_MACHINE) - {"mlflow", "ray", "stanza", "spacy", "pydantic"}
    python = environment_of(packages, tmp_path) / "python"
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": ""}
    command = [python, "-m", "benchmarks.gpu_check", "--rehearse"]
    printed = subprocess.check_output(command, cwd=ROOT, env=hidden, text=True)
    table = printed.partition("not to be quoted")[2]
    assert " skipped" in table and table.count("largest difference from the CPU") == 3
    assert "| 5 s on an H100 |" in table and "| 5 min on an H100 |" in table


def test_the_gpu_check_says_that_it_has_no_card(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert gpu_check.main([]) == 2
    out, err = capsys.readouterr()
    assert not out and "Nothing was checked or measured, because there is no cuda" in err


def test_the_gpu_check_goes_on_after_a_failure_and_shows_it(monkeypatch, capsys):
    def broken(device, sizes):
        yield gpu_check.Finding("first", "1 s")
        raise torch.OutOfMemoryError

    monkeypatch.setattr(gpu_check, "gpu_tests", lambda *_: [])
    monkeypatch.setattr(gpu_check, "cloze", broken)
    monkeypatch.setattr(gpu_check, "next_sentence", lambda *_: [gpu_check._agreement("x", np.nan)])
    assert gpu_check.main(["--rehearse"]) == 1
    measured = [line.split(" | ")[1] for line in capsys.readouterr().out.splitlines()[-3:]]
    assert measured == ["1 s", "**Failed:** OutOfMemoryError", "**Failed:** nan"]


def test_a_peer_gets_the_same_tokens_and_closes_targets_itself(tmp_path):
    corpus = random_corpus(50, 12, valid=4)
    write_corpus(corpus, tmp_path)
    for name, sentences, end in (("src", corpus.valid.source, 0), ("tgt", corpus.valid.target, 1)):
        lines = (tmp_path / f"valid.{name}").read_text().splitlines()
        assert [[int(word[1:]) for word in line.split()] for line in lines] == [
            sentences.tokens[start : start + length - end].tolist()
            for start, length in zip(sentences.starts, sentences.lengths, strict=True)
        ]


def test_a_peer_gets_every_training_pair_whole_and_shuffled(tmp_path):
    text = Spans.of([[word, 1] for word in range(10, 40)])
    write_corpus(Corpus(Pairs(text[:-1], text[1:]), Pairs(text[:1], text[:1]), 40), tmp_path)
    sides = [(tmp_path / f"train.{name}").read_text().splitlines() for name in ("src", "tgt")]
    written = list(zip(*sides, strict=True))
    assert written != sorted(written) == [(f"w{n} w1", f"w{n + 1}") for n in range(10, 39)]


def test_other_batch_sizes_are_tried_with_the_fastest_precision(monkeypatch):
    monkeypatch.setattr(machine, "has_bfloat16", lambda device: True)
    rates = try_settings(["float32", "bfloat16"], lambda precision, size: size * len(precision))
    assert list(rates) == [("float32", 64), *(("bfloat16", size) for size in (64, 32, 128))]


def test_a_machine_that_speeds_up_midway_changes_no_ratio(monkeypatch):
    speeds, now = iter([1] * 5 + [2] * 4), []

    def contender(name, rate):
        def timed():
            now.append(next(speeds))
            return rate * now[-1]

        return Contender(name, "float32", timed, 1)

    monkeypatch.setattr(machine, "peak_rate", lambda *_: 100 * now[-1])
    rows = take_turns([contender("slow", 10), contender("quick", 20)], [contender("ours", 30)], 3)
    assert [row[3:] for row in rows] == [
        ["0.50 (0.50 to 0.50)", "10%"],
        ["1.00 (1.00 to 1.00)", "20%"],
        ["1.50 (1.50 to 3.00)", "30%"],
    ]


def test_a_peers_start_up_and_validation_are_not_charged_to_it():
    log = """
    [2026-01-01 10:00:00,000 INFO] Start training loop
    [2026-01-01 10:01:00,000 INFO] Step  5/   15; ppl: 900; bsz:  700/ 900/32; 9/9 tok/s;
    [2026-01-01 10:01:10,000 INFO] Step 10/   15; ppl: 800; bsz:  700/ 600/32; 9/9 tok/s;
    [2026-01-01 10:01:20,000 INFO] Step 15/   15; ppl: 700; bsz: 1700/1000/32; 9/9 tok/s;
    [2026-01-01 10:09:00,000 INFO] Validation perplexity: 650.5
    """
    found = read_training_log(log, Path())
    assert (found.seconds, found.tokens_a_second, found.perplexity) == (30, 400, 650.5)
