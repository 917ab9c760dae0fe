"""eole and OpenNMT-py, each in an environment of its own, run by their own commands."""

import json
import re
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.next_decoding import TOKENS
from benchmarks.pairs import Corpus
from benchmarks.peers.environments import Environment
from modeling.kernels import onednn_matmul
from modeling.kernels.onednn import ONEDNN
from modeling.seq2seq.network import NetworkConfig
from modeling.seq2seq.recipes import FAST
from modeling.text.batches import Spans

SIZES = NetworkConfig()
STAMP = r"\[(\d[\d\- :]+,\d{3}) INFO\] "
DECODING_SECONDS = r"(?:Step 0 time|Subsequent prediction time including all) \(s\): (\S+)"
PURE = "bfloat16, weights too"
DTYPES = {"float32": "fp32", "bfloat16": "bf16", PURE: "bf16"}

# eole gets the library that makes our float32 products, which it would not choose itself. Without
# attention its loss takes a view of states that are not contiguous, and fails.
EOLE = """
import torch
torch.backends.mkldnn.matmul.fp32_precision = {products!r}
from eole.utils.loss import LossCompute
LossCompute._bottle = lambda self, states: states.flatten(0, 1)
from eole.bin.main import main
main()
"""


@dataclass(frozen=True)
class Trained:
    model: Path
    seconds: float  # Of training alone: no start-up and no validation.
    tokens_a_second: float
    steps_a_second: float
    perplexity: float


def write_corpus(corpus: Corpus, folder: Path) -> None:
    """Write token ids as words, shuffled and with no end token: the peers add their own."""
    shuffled = corpus.training[np.random.default_rng(0).permutation(len(corpus.training))]
    for split, pairs in (("train", shuffled), ("valid", corpus.valid)):
        target = pairs.target
        write_sentences(pairs.source, folder / f"{split}.src")
        write_sentences(
            Spans(target.tokens, target.starts, target.lengths - 1), folder / f"{split}.tgt"
        )
    (folder / "words").write_text("".join(f"w{word}\t1\n" for word in range(corpus.words)))


def write_sentences(sentences: Spans, path: Path) -> None:
    with path.open("w") as file:
        for start, length in zip(sentences.starts, sentences.lengths, strict=True):
            print(*(f"w{n}" for n in sentences.tokens[start : start + length].tolist()), file=file)


def read_training_log(log: str, model: Path) -> Trained:
    """Parse a peer's log. The first steps include loading data, so count at the later pace."""
    reports = re.findall(STAMP + r"Step +(\d+)/.*?bsz: *\d+/ *(\d+)/", log)
    times = [datetime.strptime(stamp, "%Y-%m-%d %H:%M:%S,%f") for stamp, _, _ in reports]
    seconds, every = (times[-1] - times[0]).total_seconds(), int(reports[0][1])
    pace = every * (len(reports) - 1) / seconds
    tokens = every * sum(int(batch) for _, _, batch in reports[1:])
    perplexity = float(re.findall(r"Validation perplexity: (\S+)", log)[-1])
    return Trained(model, int(reports[-1][1]) / pace, tokens / seconds, pace, perplexity)


class Toolkit(ABC):
    name: str
    requirements: tuple[str, ...]
    training_precisions: tuple[str, ...]

    def __init__(self, environments: Path, folder: Path, words: int) -> None:
        self.environment = Environment(environments / self.name)
        self.folder, self.words = folder, words

    def install(self) -> None:
        self.environment.install(self.requirements)

    def train(self, precision: str, batch_size: int, rate: float, steps: int) -> Trained:
        every = max(1, steps // 50)
        steps = max(3, steps // every) * every
        model = Path(tempfile.mkdtemp(dir=self.folder), "model")
        data = {
            name: {"path_src": f"{split}.src", "path_tgt": f"{split}.tgt"}
            for name, split in (("corpus_1", "train"), ("valid", "valid"))
        }
        general = {"data": data, "src_vocab": "words", "tgt_vocab": "words", "seed": 1}
        general |= dict.fromkeys(["src_vocab_size", "tgt_vocab_size"], self.words + 4)
        general |= {"report_every": every}
        training = {
            **dict.fromkeys(["train_steps", "valid_steps", "save_checkpoint_steps"], steps),
            **{"optim": "adam", "learning_rate": rate, "max_grad_norm": FAST.training.clip_norm},
            **{"batch_size": batch_size, "valid_batch_size": 32, "normalization": "tokens"},
            **{"dropout": [0.0], "num_workers": 0, "bucket_size": 32_768},
            "param_init": 0.1,
        }
        log = self._train(general, training, model, precision)
        return read_training_log(log, model)

    @abstractmethod
    def _train(self, general: dict, training: dict, model: Path, precision: str) -> str: ...

    def _run(self, code: str, *arguments: str, settings: dict[str, Any]) -> str:
        (self.folder / "settings.yaml").write_text(json.dumps(settings))
        command = ("-c", code, *arguments, "-config", "settings.yaml")
        return self.environment.python(*command, cwd=self.folder)


class Eole(Toolkit):
    name = "eole"
    requirements = ("eole==0.6.4", "aiohttp", f"torch=={torch.__version__.split('+')[0]}")
    training_precisions = ("float32", "bfloat16", PURE)

    def _train(self, general: dict, training: dict, model: Path, precision: str) -> str:
        layers = {"layers": 1, "hidden_size": SIZES.hidden_size}
        network = {
            "architecture": "rnn",
            "input_feed": 0,
            "embeddings": {"word_vec_size": SIZES.embedding_size},
            "encoder": {"encoder_type": "rnn", **layers},
            "decoder": {"decoder_type": "rnn", "global_attention": None, **layers},
            "hidden_size": SIZES.hidden_size,
        }
        training |= {"model_path": str(model), "compute_dtype": DTYPES[precision]}
        training |= {"use_amp": precision != PURE}
        training |= {"decay_method": "cosine", "warmup_steps": training["train_steps"] // 50}
        return self._eole("train", general | {"model": network, "training": training})

    def sentences_a_second(
        self, model: Path, sources: Spans, beam: int, precision: str, batch_size: int
    ) -> float:
        write_sentences(sources, self.folder / "input")
        settings = {"src": "input", "output": "output", "report_time": True}
        settings |= {"beam_size": beam, "batch_size": batch_size, "batch_type": "sents"}
        settings |= {"min_length": TOKENS, "max_length": TOKENS, "max_length_ratio": 0}
        settings |= {"model_path": str(model), "compute_dtype": DTYPES[precision]}
        log = self._eole("predict", settings | {"top_k": int(beam == 1)})
        lengths = [len(line.split()) for line in (self.folder / "output").read_text().splitlines()]
        assert lengths == [TOKENS] * len(sources), f"{self.name} wrote other lengths: {lengths}"
        seconds = re.findall(DECODING_SECONDS, log)
        return len(sources) / sum(map(float, seconds))

    def _eole(self, command: str, settings: dict) -> str:
        with onednn_matmul():
            code = EOLE.format(products=ONEDNN.fp32_precision)
        return self._run(code, command, settings=settings)


class OpenNMT(Toolkit):
    """It pins a torch that has no mixed precision on a CPU and keeps float32 from oneDNN."""

    name = "OpenNMT-py"
    requirements = ("OpenNMT-py==3.5.1", "numpy<2")
    training_precisions = ("float32",)

    def _train(self, general: dict, training: dict, model: Path, precision: str) -> str:
        network = {"layers": 1, "hidden_size": SIZES.hidden_size, "input_feed": 0}
        network |= {"word_vec_size": SIZES.embedding_size, "global_attention": "none"}
        half = training["train_steps"] // 2
        training |= {"start_decay_steps": half, "decay_steps": max(1, half // 4)}
        settings = general | network | training | {"save_model": str(model)}
        log = self._run("from onmt.bin.train import main; main()", settings=settings)
        next(model.parent.glob("*.pt")).rename(model)
        return log


TOOLKITS = {toolkit.name: toolkit for toolkit in (Eole, OpenNMT)}
