"""Greedy decoding, beam search and sampling, a batch at a time."""

import math
import secrets
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from modeling.devices import mixed_precision
from modeling.errors import require, suggestion
from modeling.kernels import onednn_matmul
from modeling.seq2seq.decoder_state import DecoderState, LstmDecoderState, TopK
from modeling.seq2seq.grammars import BARRED, FINAL, FIRST, WORD
from modeling.seq2seq.network import EncoderDecoder
from modeling.text.batches import Spans
from modeling.text.vocabulary import END, FIRST_WORD, START, UNKNOWN

ROWS = 256  # Hypotheses that advance together.
MAX_WIDTH = 100
MAX_TOKENS = 1000
FRESH_SEED = -1  # In a request, asks for a new one each time.
ACCEPTED: dict[Any, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
}


@dataclass(frozen=True)
class DecodingConfig:
    beam_size: int = 1
    length_penalty: float = 1.0
    n_best: int = 1
    sample: bool = False
    temperature: float = 1.0
    top_k: int = 50
    seed: int = 0
    min_tokens: int = 0
    max_tokens: int = 60
    unknown: bool = False  # Whether `<unk>` may be written.
    no_repeat: int = 0
    consensus: int = 0  # So many samples are drawn, and the one most like the rest is the output.
    bfloat16: bool = False
    int8: bool = False  # For the full softmax, on an x86 CPU.

    def __post_init__(self) -> None:
        for key in ("beam_size", "n_best"):
            require(
                1 <= getattr(self, key) <= MAX_WIDTH, f"decoding.{key} must be 1 to {MAX_WIDTH}"
            )
        require(
            self.consensus == 0 or 2 <= self.consensus <= MAX_WIDTH,
            f"decoding.consensus must be 2 to {MAX_WIDTH}, or 0 for none",
        )
        limit = "consensus" if self.uses_mbr else "beam_size"
        require(self.n_best <= self.width, f"decoding.n_best cannot exceed decoding.{limit}")
        require(not self.sample or self.beam_size == 1, "decoding.sample needs a beam_size of 1")
        require(0 < self.temperature < math.inf, "decoding.temperature must be above 0")
        require(0 <= self.length_penalty <= 10, "decoding.length_penalty must be 0 to 10")
        for key in ("top_k", "seed", "no_repeat"):
            require(getattr(self, key) >= 0, f"decoding.{key} must not be negative")
        require(
            4 <= self.max_tokens <= MAX_TOKENS, f"decoding.max_tokens must be 4 to {MAX_TOKENS}"
        )
        require(
            0 <= self.min_tokens <= self.max_tokens, "decoding.min_tokens must be 0 to max_tokens"
        )

    @property
    def uses_mbr(self) -> bool:
        """Whoever asks for samples or for a beam gets those, whatever the model's default is."""
        return bool(self.consensus) and not self.sample and self.beam_size == 1

    @property
    def width(self) -> int:
        if self.uses_mbr:
            return self.consensus
        return self.n_best if self.sample else self.beam_size

    def precision(self, device: torch.device) -> AbstractContextManager[object]:
        return mixed_precision(device, "mixed" if self.bfloat16 else "float32")

    def for_request(self, params: Mapping[str, Any]) -> "DecodingConfig":
        """With one request's changes. A sampler repeats itself only if the request has a seed."""
        types: dict[str, Any] = {field.name: field.type for field in fields(self)}
        for key, value in params.items():
            require(key in types, f"there is no decoding parameter {key}.{suggestion(key, types)}")
            accepted, wording = ACCEPTED[types[key]]
            require(
                isinstance(value, accepted) and isinstance(value, bool) == (accepted is bool),
                f"{key} is {'null' if value is None else f'{value!r:.60}'}; it takes {wording}",
            )
        changes = {key: types[key](value) for key, value in params.items()}
        if changes.get("seed", FRESH_SEED) == FRESH_SEED:
            changes["seed"] = (
                secrets.randbits(63) if changes.get("sample", self.sample) else self.seed
            )
        return replace(self, **changes)


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # With the token that closes it, unless the length limit came first.
    log_probability: float


@torch.no_grad()
@onednn_matmul()
def decode(
    network: EncoderDecoder,
    sources: Spans,
    grammar: Tensor,
    config: DecodingConfig,
    rng: np.random.Generator,
) -> list[list[Hypothesis]]:
    """Up to `n_best` hypotheses for each source: a beam's best first, or samples as drawn."""
    network.eval()
    size, grammar = max(1, ROWS // config.width), grammar.to(network.device)
    found = []
    with config.precision(network.device):
        for start in range(0, len(sources), size):
            some = sources[start : start + size]
            decoder_state = LstmDecoderState(network, some, config.width, config.int8)
            found += search(decoder_state, len(some), grammar, config, rng)
    return found


def search(
    decoder_state: DecoderState,
    count: int,
    grammar: Tensor,
    config: DecodingConfig,
    rng: np.random.Generator,
) -> list[list[Hypothesis]]:
    """Each of `count` sources has `width` rows. A finished row keeps its place while it ranks."""
    width = config.width
    branches = 1 if config.sample else width
    rows = torch.arange(count * width, device=grammar.device)
    owner, slot = rows // width, rows % width
    scores = torch.where((slot == 0) | config.sample, 0.0, -torch.inf)
    place, lengths = torch.full_like(rows, FIRST), torch.zeros_like(rows)
    history = torch.full_like(rows, START)[:, None]

    for step in range(config.max_tokens):
        live = ((place != FINAL) & scores.isfinite()).nonzero()[:, 0]
        if not len(live):
            break
        barred = grammar[place[live], :FIRST_WORD] == BARRED
        barred[:, UNKNOWN] |= not config.unknown
        barred[:, END] |= step < config.min_tokens

        gains = scores.new_full((len(rows), branches), -torch.inf)
        gains[:, 0] = 0  # All that a finished row can do is stay as it is.
        tokens = torch.full_like(gains, END, dtype=torch.long)
        best = decoder_state.advance(live, history[live], barred)
        offered = _offer(best, decoder_state.words, history[live], config)
        gains[live], tokens[live] = _draw(*offered, config, rng) if config.sample else offered
        lengths[live] += 1
        totals, chosen = scores[:, None] + gains, rows
        if not config.sample:
            ranking = totals / lengths[:, None].clamp_min(1) ** config.length_penalty
            chosen = ranking.view(count, -1).topk(width).indices.flatten() + owner * width**2
        parent, token = chosen // branches, tokens.flatten()[chosen]
        scores, lengths = totals.flatten()[chosen], lengths[parent]
        decoder_state.follow(parent)
        place = grammar[place[parent], token.clamp_max(WORD)].clamp_min(FINAL)
        history = torch.cat([history[parent], token[:, None]], 1)

    found = [
        Hypothesis(tokens[1 : length + 1], score)
        for tokens, length, score in zip(
            history.tolist(), lengths.tolist(), scores.tolist(), strict=True
        )
    ]
    kept = (found[start : start + config.n_best] for start in range(0, len(found), width))
    return [[one for one in several if one.log_probability > -math.inf] for several in kept]


def _offer(
    best: TopK, words: int, history: Tensor, config: DecodingConfig
) -> tuple[Tensor, Tensor]:
    """The likeliest tokens that each row may take next, with their log-probabilities."""
    count = min(config.top_k or words, words) if config.sample else config.beam_size
    size = config.no_repeat
    if not 0 < size <= history.shape[1]:
        return best(count)
    runs = history.unfold(1, size, 1)
    begun_again = (runs[..., :-1] == runs[:, -1:, 1:]).all(2)
    scores, tokens = best(count + int(begun_again.sum(1).max()))
    # A search, because comparing a whole vocabulary with a long history takes gigabytes.
    banned = runs[..., -1].masked_fill(~begun_again, -1).sort().values
    places = torch.searchsorted(banned, tokens.contiguous()).clamp_max(banned.shape[1] - 1)
    repeats = banned.gather(1, places) == tokens
    scores, picks = scores.masked_fill(repeats, -torch.inf).topk(count)
    return scores, tokens.gather(1, picks)


def _draw(
    likeliest: Tensor, tokens: Tensor, config: DecodingConfig, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    below = (likeliest / config.temperature).softmax(1).cumsum(1)
    points = torch.from_numpy(rng.random((len(tokens), 1))).to(below) * below[:, -1:]
    picks = (below < points).sum(1, keepdim=True)
    return likeliest.gather(1, picks), tokens.gather(1, picks)
