"""Data and helpers that several test files use."""

import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import nn

from modeling.cloze.config import ScorerConfig
from modeling.cloze.examples import ClozeTensors, Examples
from modeling.cloze.negatives import NegativesConfig
from modeling.cloze.objective import ClozeObjective
from modeling.cloze.vector_scorer import VectorScorer
from modeling.seeds import seed_torch
from modeling.training.checkpoints import Checkpoints
from modeling.training.loop import TrainingConfig, Validation, train

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
GRU = "--preset=cloze/gru"
QUICK = [f"--encoder.name={SMALL_ENCODER}", "--model.hidden_size=16", "--training.epochs=4", GRU]
REPORTS_PRESETS = (
    *("gru", "lstm", "vanilla", "bigru", "gru-bahdanau", "gru-luong", "gru-shifted"),
    *("attention-only", "tcnn"),
)
TINY = [  # For when only the mechanics matter.
    f"--data={FIXTURES}/v1/stories.jsonl",
    f"--valid={FIXTURES}/v1/items.jsonl",
    f"--encoder.name={FIXTURES}/v1/encoder",
    "--model.hidden_size=4",
    "--training.epochs=2",
    GRU,
]
CPU = torch.device("cpu")

SCORERS = {
    "gru": {},
    "lstm": {"kind": "lstm"},
    "vanilla": {"kind": "vanilla"},
    "bigru": {"bidirectional": True},
    "gru-bahdanau": {"attention": "bahdanau"},
    "gru-luong": {"attention": "luong"},
    "bilstm-luong": {"kind": "lstm", "bidirectional": True, "attention": "luong"},
    "bigru-bahdanau": {"bidirectional": True, "attention": "bahdanau"},
    "attention-only": {"kind": "attention", "attention": "bahdanau"},
    "tcnn": {"kind": "tcnn"},
}


def small_scorer(name, **settings):
    return ScorerConfig(**SCORERS[name], hidden_size=32, filters=24, dense_size=24, **settings)


def topical_data(stories=400, items=100, width=8):
    """Stories whose sentences scatter around a topic, so only the context tells the ending."""
    rng = torch.Generator().manual_seed(0)
    total = stories + items
    topics = torch.randn(total, 1, width, generator=rng)
    vectors = (topics + 0.3 * torch.randn(total, 5, width, generator=rng)).flatten(0, 1)
    rows = torch.arange(total * 5).view(total, 5)
    held_out = rows[stories:]
    return ClozeTensors(
        vectors,
        torch.arange(len(vectors)),
        Examples(rows[:stories, :4], rows[:stories, 4:]),
        Examples(held_out[:, :4], torch.stack([held_out[:, 4].roll(1), held_out[:, 4]], 1)),
        torch.ones(items, dtype=torch.long),
    )


def start_training(folder, model=None, seed=0, data=None, device=CPU, **settings):
    """A scorer, and the loop that trains it as it is iterated."""
    data = data or topical_data()
    config = TrainingConfig(**{"batch_size": 50, "epochs": 3, "learning_rate": 0.01} | settings)
    seed_torch(seed, "weights")
    scorer = VectorScorer(model or small_scorer("gru"), data.vectors.shape[1]).to(device)
    objective = ClozeObjective(scorer, data, NegativesConfig(random=3), config.batch_size, seed)
    return scorer, train(scorer, objective, config, seed, Checkpoints(folder))


class Scripted:
    """One weight that rises by one each step, and validation scores that are given."""

    def __init__(self, scores, slope=1.0):
        self.network = nn.Linear(1, 1, bias=False)
        nn.init.zeros_(self.network.weight)
        self.scores, self.slope = iter(scores), slope

    def batches(self, epoch):
        return [[0, 0]] * 5

    def loss(self, batch):
        return -self.slope * self.network.weight.sum()

    def validate(self):
        return Validation(next(self.scores), {})

    def run(self, folder, validate_first=False, **settings):
        config = TrainingConfig(optimizer="sgd", learning_rate=1, **settings)
        return list(train(self.network, self, config, 0, Checkpoints(folder), validate_first))


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def with_scripts_on_path():
    """The environment, as if this interpreter's were activated."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def overridden(words):
    """A command without the flags that later ones replace, so that a test can vary QUICK."""
    from thenwhat.arguments import flags_of
    from thenwhat.commands import COMMANDS

    flags = {
        flag: options
        for command in COMMANDS.values()
        for flag, options in flags_of(command).items()
    }

    groups = {}
    for position, word in enumerate(map(str, words)):
        if word.startswith("--") or not position:
            flag = word.partition("=")[0].removeprefix("--")
            key = position if not position or flags.get(flag, {}).get("nargs") in (1, "+") else flag
            groups.pop(key, None)
        groups.setdefault(key, []).append(word)
    return [word for group in groups.values() for word in group]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


@contextmanager
def full_disk(after_bytes):
    """Writes really fail part of the way, as they do when the disk fills up."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (after_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def model_weights(uri):
    from safetensors.torch import load_file

    from pipelines.store.registry import fetch_folder

    with fetch_folder(uri) as folder:
        return {k: v.clone() for k, v in load_file(folder / "weights.safetensors").items()}


def open_model(folder, device=CPU):
    """Load a model folder as a server does."""
    from pipelines.store.model_folder import load_model, warm_up

    return warm_up(load_model(folder, device, use_cache=False))


def python(*words, cwd, code=0, **environment):
    """Run this interpreter in a process of its own, and expect the exit code."""
    done = subprocess.run(
        [sys.executable, *map(str, words)],
        cwd=cwd,
        env=with_scripts_on_path() | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == code, done.stderr
    return done
