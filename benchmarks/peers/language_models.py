"""Writing and scoring with a language model, beside transformers' `generate` and forward pass.

The peer's default is that of its model cards: the checkpoint's own type, and one text a call.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import thenwhat
from benchmarks.machine import precisions
from benchmarks.peers.ratios import Form, choosing, compare, timed
from benchmarks.turns import CPU
from modeling.cloze.text_scorer import nested_like
from modeling.kernels import onednn_matmul
from modeling.seq2seq.decoding import DecodingConfig
from pipelines.data.records import ClozeItem
from pipelines.tasks.next.families.language_model import DEFAULT_BACKBONE

BATCHES = (16, 32, 64)
DEFAULT_SHARE = 8  # The default is slow, so it gets one item in so many.
CONTEXT_SENTENCES = 3  # As many as `next/language-model` reads.


class Peer:
    def __init__(self, precision: str) -> None:
        self.model = AutoModelForCausalLM.from_pretrained(DEFAULT_BACKBONE, dtype=precision)
        self.tokenizer = AutoTokenizer.from_pretrained(DEFAULT_BACKBONE, padding_side="left")
        self.tokenizer.pad_token = self.tokenizer.eos_token
        words = self.tokenizer.batch_decode([[id_] for id_ in range(len(self.tokenizer))])
        self.stops = [id_ for id_, word in enumerate(words) if re.search("[.!?]", word)]
        self.not_first = [id_ for id_, word in enumerate(words) if not word.startswith(" ")]

    def write(self, size: int, items: Sequence[ClozeItem]) -> list[str]:
        """Decode greedily from a new word, as we do, until each text of a batch has a full stop."""
        prompts, written = [" ".join(item.context[-CONTEXT_SENTENCES:]) for item in items], {}
        for rows, inputs in self._batches(prompts, size):
            tokens = self.model.generate(
                **inputs,
                max_new_tokens=DecodingConfig.max_tokens,
                eos_token_id=self.stops,
                begin_suppress_tokens=self.not_first,
                pad_token_id=self.tokenizer.pad_token_id,
            )[:, inputs.input_ids.shape[1] :]
            written |= zip(rows, self.tokenizer.batch_decode(tokens), strict=True)
        return [_first_sentence(written[row]) for row in range(len(items))]

    @torch.inference_mode()
    def choose(self, size: int, items: Sequence[ClozeItem]) -> list[int]:
        """Choose by how much the story raises an ending's likelihood."""
        pairs = [(" ".join(item.context), ending) for item in items for ending in item.endings]
        gains = self._likelihoods([(story, f" {ending}") for story, ending in pairs], size)
        gains -= self._likelihoods([("", ending) for _, ending in pairs], size)
        groups = nested_like(gains.tolist(), [item.endings for item in items])
        return [group.index(max(group)) for group in groups]

    def _likelihoods(self, pairs: list[tuple[str, str]], size: int) -> torch.Tensor:
        counts = torch.tensor([len(self.tokenizer.encode(ending)) for _, ending in pairs])
        sums = torch.zeros(len(pairs))
        for rows, inputs in self._batches(list(map("".join, pairs)), size):
            last, positions = int(counts[rows].max()), inputs.attention_mask.cumsum(1) - 1
            logits = self.model(
                **inputs, position_ids=positions.clamp_min(0), logits_to_keep=last + 1
            ).logits[:, :-1]
            scores = logits.float().log_softmax(2).gather(2, inputs.input_ids[:, -last:, None])
            in_ending = torch.arange(last, 0, -1) <= counts[rows, None]
            sums[rows] = scores[..., 0].where(in_ending, 0).sum(1)
        return sums

    def _batches(self, texts: list[str], size: int) -> Iterator[tuple[list[int], Any]]:
        """Yield texts of similar length together, each after the start token."""
        texts = [self.tokenizer.bos_token + text for text in texts]
        order = sorted(range(len(texts)), key=lambda row: len(self.tokenizer.encode(texts[row])))
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            batch = [texts[row] for row in rows]
            yield rows, self.tokenizer(batch, padding=True, return_tensors="pt")


def compare_writing(items: Sequence[ClozeItem], rounds: int) -> list[str]:
    # The peer's ban on repeats also covers the prompt, so neither has one.
    model = thenwhat.load("next/language-model", device="cpu", settings={"decoding.no_repeat": 0})

    def write(some: Sequence[ClozeItem]) -> list[str]:
        answers = model.predict({"context": list(item.context)} for item in some)
        return [_first_sentence(answer["text"]) for answer in answers]

    forms = _forms(Peer.write, items)
    return compare("`next/language-model`", *forms, timed("thenwhat", write, items), rounds)


def compare_scoring(items: Sequence[ClozeItem], rounds: int) -> list[str]:
    ours = choosing("cloze/language-model", items)
    return compare("`cloze/language-model`", *_forms(Peer.choose, items), ours, rounds)


def _forms(method: Callable, items: Sequence[ClozeItem]) -> tuple[Form, list[Form]]:
    few = items[: max(1, len(items) // DEFAULT_SHARE)]
    default = timed("its own type, one text a call", partial(method, Peer("auto"), 1), few)
    peers = {precision: Peer(precision) for precision in precisions(CPU)}
    fastest = onednn_matmul()(method)  # It gets our choice of library too.
    return default, [
        timed(f"{precision}, batches of {size}", partial(fastest, peer, size), items)
        for precision, peer in peers.items()
        for size in BATCHES
    ]


def _first_sentence(text: str) -> str:
    """Return the letters and digits before the first full stop, since spacing may differ."""
    return re.sub(r"\W", "", re.split(r"[.!?]", text)[0])
