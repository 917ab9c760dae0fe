"""A causal language model as a writer of one sentence, under the same search as the LSTM.

It has no token for the end of a sentence. So the end gets the probability of all tokens that would
show that the sentence is over: a line break or a special token anywhere, and a new word after a
full stop. The search sees the model's tokens behind our special ones.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modeling.batching import by_length
from modeling.errors import require
from modeling.hf.backbones import Transformer
from modeling.kernels import masked_topk, onednn_matmul
from modeling.seq2seq import grammars
from modeling.seq2seq.decoder_state import TopK
from modeling.seq2seq.decoding import DecodingConfig, search
from modeling.text.vocabulary import END, FIRST_WORD

CACHED_TOKENS = {"cpu": 16_384, "cuda": 65_536}  # The most whose keys and values a batch may hold.
REREAD_TOKENS = {"cpu": 1024, "cuda": 16_384}


class Generation(NamedTuple):
    text: str
    log_probability: float


class TokenKinds(NamedTuple):
    """Each is [V]."""

    opens_word: Tensor
    breaks: Tensor  # It starts a new line or a new text.
    has_stop: Tensor
    unused: Tensor  # It is no text. The output layer may be wider than the vocabulary, too.
    opens_tag: Tensor  # With it, ordinary tokens could spell `<unk>` or a special token.

    @classmethod
    def of(cls, transformer: Transformer) -> "TokenKinds":
        tokenizer, size = (
            transformer.tokenizer,
            len(transformer.model.get_output_embeddings().weight),
        )
        # Some tokenisers drop the space that starts a text, so each token is read after a word.
        (word,), known = transformer.tokens(["a"]), min(size, len(tokenizer))
        skipped = len(tokenizer.decode(word))
        texts = [
            text[skipped:] for text in _texts(tokenizer, [[*word, token] for token in range(known)])
        ]
        texts += [""] * (size - known)
        opens_word, breaks, has_stop, unused, opens_tag = (
            torch.tensor([bool(re.search(pattern, text)) for text in texts])
            for pattern in (r"^ ", r"^\s*[\r\n]", r"[.!?]", "▁", "<")
        )
        added = tokenizer.added_tokens_decoder.items()
        breaks[[number for number, token in added if token.special and number < size]] = True
        unused[known:] = True
        unknown = tokenizer.unk_token_id
        if unknown not in (None, tokenizer.eos_token_id, tokenizer.bos_token_id) and unknown < size:
            breaks[unknown], unused[unknown] = False, True  # It stands for a word, not for an end.
        kinds = opens_word, breaks, has_stop, unused, opens_tag
        return cls(*(kind.to(transformer.device) for kind in kinds))


class SentenceGenerator:
    def __init__(self, transformer: Transformer, is_whole: Callable[[str], bool]) -> None:
        """`is_whole` tells whether a word after this text would start another sentence."""
        self.transformer, self.is_whole = transformer, is_whole
        self.kinds = TokenKinds.of(transformer)

    @torch.no_grad()
    @onednn_matmul()
    def generate(
        self, contexts: Sequence[str], config: DecodingConfig, rng: np.random.Generator
    ) -> list[list[Generation]]:
        """Up to `n_best` for each context. One that is too long loses its start."""
        transformer = self.transformer.eval()
        device, start = transformer.device, transformer.start_token
        room = room_for_context(transformer, config)
        prompts = [[start, *tokens[-room:]] for tokens in transformer.tokens(contexts)]
        sizes = [(len(prompt) + config.max_tokens) * config.width for prompt in prompts]
        written: list[list[Generation]] = [[] for _ in prompts]
        kind = _KvCacheState if transformer.can_pad else _UncachedState
        with config.precision(device):
            for rows in by_length(sizes, CACHED_TOKENS[device.type], transformer.can_pad):
                decoder_state = kind(self, [prompts[row] for row in rows], config)
                found = search(decoder_state, len(rows), grammars.TEXT.to(device), config, rng)
                for row, several in zip(rows, found, strict=True):
                    written[row] = [
                        Generation(self.text_of(one.tokens), one.log_probability) for one in several
                    ]
        return written

    def text_of(self, numbers: Sequence[int]) -> str:
        """From the search's numbers."""
        tokens = [number - FIRST_WORD for number in numbers if number >= FIRST_WORD]
        return _texts(self.transformer.tokenizer, [tokens])[0].strip()

    def sentence_scores(self, logits: Tensor, history: Tensor, config: DecodingConfig) -> Tensor:
        """Log-probabilities over the search's numbers, after what each row has written."""
        kinds, scores, written = self.kinds, logits.float().log_softmax(1), history.shape[1] - 1
        texts = map(self.text_of, history.tolist())
        whole = [bool(text) and not text[-1].isalnum() and self.is_whole(text) for text in texts]
        ends = kinds.breaks | torch.tensor(whole, device=logits.device)[:, None] & kinds.opens_word
        barred = ends | kinds.unused
        if not config.unknown:
            barred |= kinds.opens_tag
        if not written:  # Anything else would belong to the context's last sentence.
            barred |= ~kinds.opens_word
        if (
            written + 1 < config.min_tokens
        ):  # After a full stop it could only end, which is too soon.
            barred |= kinds.has_stop
        shown = functional.pad(
            scores.masked_fill(barred, -torch.inf), (FIRST_WORD, 0), value=-torch.inf
        )
        if written:
            shown[:, END] = scores.masked_fill_(~ends, -torch.inf).logsumexp(1)
        return shown


class _UncachedState:
    """Each whole text is read again for every token. The prompts have one length."""

    def __init__(
        self, writer: SentenceGenerator, prompts: Sequence[list[int]], config: DecodingConfig
    ) -> None:
        self.writer, self.config = writer, config
        self.words = FIRST_WORD + len(writer.kinds.breaks)
        self.prompts = torch.tensor(prompts, device=writer.transformer.device)

    def advance(self, live: Tensor, history: Tensor, barred: Tensor) -> TopK:
        texts = torch.cat([self.prompts[live // self.config.width], history[:, 1:] - FIRST_WORD], 1)
        batches = texts.split(max(1, REREAD_TOKENS[texts.device.type] // texts.shape[1]))
        logits = torch.cat([self.writer.transformer(batch, 1)[:, 0] for batch in batches])
        scores = self.writer.sentence_scores(logits, history, self.config)
        return partial(masked_topk, scores, barred=barred)

    def follow(self, parents: Tensor) -> None:
        """A row's history is all its state."""


class _KvCacheState:
    """Each prompt is read once, and the cache keeps only the rows that are still being written."""

    def __init__(
        self, writer: SentenceGenerator, prompts: Sequence[list[int]], config: DecodingConfig
    ) -> None:
        self.writer, self.config = writer, config
        self.words = FIRST_WORD + len(writer.kinds.breaks)
        longest, device = max(map(len, prompts)), writer.transformer.device
        padded = torch.tensor([[-1] * (longest - len(one)) + one for one in prompts], device=device)
        self.mask = padded >= 0
        self.cache: Any = None
        self.logits = self._read(padded.clamp_min(0))
        # Where each row's state stands in the cache.
        self.places = torch.arange(len(prompts), device=device).repeat_interleave(config.width)

    def advance(self, live: Tensor, history: Tensor, barred: Tensor) -> TopK:
        places = self.places[live]
        if history.shape[1] > 1:
            in_order = torch.arange(len(live), device=live.device)
            if len(live) != len(self.mask) or not places.equal(in_order):
                self.cache.reorder_cache(places)
            self.mask = functional.pad(self.mask[places], (0, 1), value=True)
            self.logits = self._read(history[:, -1:] - FIRST_WORD)
            self.places[live] = places = in_order
        scores = self.writer.sentence_scores(self.logits[places], history, self.config)
        return partial(masked_topk, scores, barred=barred)

    def follow(self, parents: Tensor) -> None:
        self.places = self.places[parents]

    def _read(self, tokens: Tensor) -> Tensor:
        transformer = self.writer.transformer
        inputs = {"cache": self.cache, "attention_mask": self.mask.long(), "use_cache": True}
        if "position_ids" in transformer.arguments:  # ALiBi needs none.
            inputs["position_ids"] = (self.mask.cumsum(1) - 1).clamp_min(0)[:, -tokens.shape[1] :]
        output = transformer.run(tokens, 1, **inputs)
        self.cache = output.cache
        logits: Tensor = output.logits[:, -1]
        return logits


def room_for_context(transformer: Transformer, config: DecodingConfig) -> int:
    room = transformer.max_tokens - 1 - config.max_tokens
    require(
        room > 0,
        f"the backbone reads {transformer.max_tokens} tokens in all; lower decoding.max_tokens",
    )
    return room


def _texts(tokenizer: Any, sequences: list[list[int]]) -> list[str]:
    return [tokenizer.decode(tokens, clean_up_tokenization_spaces=False) for tokens in sequences]
