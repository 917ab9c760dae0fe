"""Time and memory of preprocessing, training and prediction, on the data and on ten times as much.

    python -m benchmarks.scaling --stories stories.csv --corpus 'wiki/*.jsonl.gz'

Each step is the command itself, in a process of its own with one thread. The networks are tiny, so
that their fixed cost for each item hides nothing that grows faster. Each copy of a text is marked,
so that no cache or search for duplicates saves work on it.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.tables import heading, row
from pipelines.data.readers import read_documents, read_records
from pipelines.data.sources import locate

TINY = ("--model.hidden_size=32", "--training.validate_every=1000000")
NEXT_STEPS = 300
PEAK_UNIT = 1 if sys.platform == "darwin" else 1024  # Of ru_maxrss.

Steps = list[list[str]]  # Each is the words of a command.


class Command(NamedTuple):
    folder: Path
    words: list[str]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Copies:
    stories: str
    corpus: str
    times: int

    def marked_stories(self) -> Iterator[list[str]]:
        for copy in range(self.times):
            for story in read_records(self.stories):
                yield [f"{copy}: {sentence}" for sentence in story.sentences]

    def marked_documents(self) -> Iterator[str]:
        for copy in range(self.times):
            for document in read_documents(self.corpus):
                if document.passages:
                    yield f"{copy}: " + "\n".join(document.passages)


def write_rows(path: Path, rows: Iterable[dict]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(item) + "\n" for item in rows)


def run(folder: Path, *words: str) -> Cost:
    places = {"THENWHAT_CACHE": f"{folder}/cache", "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}
    with (folder / "log").open("w") as log:
        child = subprocess.Popen(
            [sys.executable, "-m", "thenwhat", *words, "--device=cpu"],
            cwd=folder,
            env=os.environ | places | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"},
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise RuntimeError(f"{words[0]} failed:\n{(folder / 'log').read_text()[-3000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * PEAK_UNIT / 1e6)


def cloze_steps(folder: Path, copies: Copies) -> Steps:
    stories = ({"context": s[:-1], "ending": s[-1]} for s in copies.marked_stories())
    items = ({"context": s[:-1], "endings": s[-2:]} for s in copies.marked_stories())
    write_rows(folder / "stories.jsonl", stories)
    write_rows(folder / "items.jsonl", items)
    encoder = ["--preset=skip-thought/uni-small", "--data=sample", "--training.steps=1"]
    run(folder, "train", *encoder, "--model.embedding_size=16", *TINY)
    job = ["--preset=cloze/gru", "--data=stories.jsonl", "--encoder.name=models:/uni-skip/1"]
    return [
        ["preprocess", *job],
        ["train", *job, *TINY, "--training.epochs=1"],
        ["predict", "--model=models:/story-cloze/1", "--input=items.jsonl"],
    ]


def next_steps(folder: Path, copies: Copies) -> Steps:
    write_rows(folder / "corpus.jsonl", ({"text": text} for text in copies.marked_documents()))
    job = ["--preset=next/t1-t2", "--data=corpus.jsonl"]
    budget = [f"--training.steps={NEXT_STEPS * copies.times}", "--decoding.max_tokens=8"]
    return [["preprocess", *job], ["train", *job, *TINY, *budget, "--scoring.limit=500"]]


def decoding_steps(folder: Path, copies: Copies) -> Steps:
    """Use one model at every size, since the work of decoding depends on what it has learnt."""
    write_rows(folder / "input.jsonl", ({"context": s[:-1]} for s in copies.marked_stories()))
    job = ["--preset=next/t1-t2", f"--data={copies.corpus}", "--corpus.limit=5000", "--name=fixed"]
    budget = [f"--training.steps={NEXT_STEPS}", "--decoding.max_tokens=8", "--scoring.limit=100"]
    run(folder, "train", *job, *TINY, *budget)
    return [["predict", "--model=models:/fixed/1", "--input=input.jsonl"]]


TASKS = {"cloze": cloze_steps, "next": next_steps, "decoding": decoding_steps}


def together(small: Command, large: Command) -> tuple[Cost, Cost]:
    """Run both at once. The small command repeats while the large one runs, and costs its mean."""
    costs: list[Cost] = []
    folder = small.folder
    with ThreadPoolExecutor(1) as pool, tempfile.TemporaryDirectory() as untouched:
        shutil.copytree(folder, untouched, dirs_exist_ok=True)
        long_run = pool.submit(run, large.folder, *large.words)
        while not (costs and long_run.done()):
            shutil.rmtree(folder)
            shutil.copytree(untouched, folder)
            costs.append(run(folder, *small.words))
        return Cost(*map(mean, zip(*costs, strict=True))), long_run.result()


def one_by_one(small: Command, large: Command) -> tuple[Cost, Cost]:
    return run(small.folder, *small.words), run(large.folder, *large.words)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--stories", default="sample")
    parser.add_argument("--corpus", default="sample")
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument(
        "--together", action="store_true", help="run both sizes at once, so that drift hits both"
    )
    arguments = parser.parse_args(argv)
    names = arguments.stories, arguments.corpus
    sources = [str(Path(locate(source, "train")).absolute()) for source in names]
    larger = f"at {arguments.times} times"
    heading("Task", "Step", "CPU-seconds", larger, "Ratio", "Peak MB", larger, "Ratio")
    measure = together if arguments.together else one_by_one
    for task in arguments.tasks:
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            sizes = [
                [Command(folder, words) for words in TASKS[task](folder, Copies(*sources, times))]
                for folder, times in ((Path(first), 1), (Path(second), arguments.times))
            ]
            for small, large in zip(*sizes, strict=True):
                cells = [
                    (f"{less:,.0f}", f"{more:,.0f}", f"{more / less:.1f}")
                    for less, more in zip(*measure(small, large), strict=True)
                ]
                row(task, small.words[0], *cells[0], *cells[1])


if __name__ == "__main__":
    main()
