"""Generating one sentence from a causal language model, under the same search as the LSTM.

It has no token for the end of a sentence. So the end gets the probability of all tokens that would
show that the sentence is over: a line break or a special token anywhere, and a new word after a
full stop. In the search, a token's id is the model's plus FIRST_WORD.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modeling.batching import by_length
from modeling.errors import require
from modeling.hf.backbones import Transformer
from modeling.kernels import map_batches, masked_topk, onednn_matmul
from modeling.seq2seq import grammars
from modeling.seq2seq.decoding import DecodingConfig, TopK, search
from modeling.text.spelling import UNSPACED_LETTERS
from modeling.text.vocabulary import END, FIRST_WORD

CACHED_TOKENS = {"cpu": 16_384, "cuda": 65_536}  # The most whose keys and values a batch may hold.
READ_TOKENS = {"cpu": 1024, "cuda": 16_384}  # In one forward pass.


class Generation(NamedTuple):
    text: str
    log_probability: float


class TokenMasks(NamedTuple):
    """Boolean masks over the model's vocabulary, each [V]."""

    opens_word: Tensor
    is_unspaced: Tensor  # It starts with Chinese or Japanese, where a word needs no space.
    breaks: Tensor  # It starts a new line or a new text.
    has_stop: Tensor
    unused: Tensor  # It is no text. The output layer may be wider than the vocabulary, too.
    opens_tag: Tensor  # With it, ordinary tokens could spell `<unk>` or a special token.

    @classmethod
    def of(cls, transformer: Transformer) -> "TokenMasks":
        tokenizer = transformer.tokenizer
        size = len(transformer.model.get_output_embeddings().weight)
        # Some tokenisers drop the space that starts a text, so each token is read after a word.
        (word,), vocab_size = transformer.tokens(["a"]), min(size, len(tokenizer))
        skipped = len(tokenizer.decode(word))
        texts = [_decode(tokenizer, [*word, token])[skipped:] for token in range(vocab_size)]
        texts += [""] * (size - vocab_size)
        stop, unspaced = r"[.!?\u3002\uff01\uff1f]", f"^[{UNSPACED_LETTERS}]"
        opens_word, is_unspaced, breaks, has_stop, unused, opens_tag = (
            torch.tensor([bool(re.search(pattern, text)) for text in texts])
            for pattern in (r"^ ", unspaced, r"^\s*[\r\n]", stop, "▁", "<")
        )
        added = tokenizer.added_tokens_decoder.items()
        breaks[[id_ for id_, token in added if token.special and id_ < size]] = True
        unused[vocab_size:] = True
        unknown = tokenizer.unk_token_id
        if unknown not in (None, tokenizer.eos_token_id, tokenizer.bos_token_id) and unknown < size:
            breaks[unknown], unused[unknown] = False, True  # It stands for a word, not for an end.
        masks = opens_word, is_unspaced, breaks, has_stop, unused, opens_tag
        return cls(*(mask.to(transformer.device) for mask in masks))


class SentenceGenerator:
    def __init__(self, transformer: Transformer, is_complete: Callable[[str], bool]) -> None:
        """`is_complete` tells whether a word after this text would start another sentence."""
        self.transformer, self.is_complete = transformer, is_complete
        self.masks = TokenMasks.of(transformer)

    @torch.no_grad()
    @onednn_matmul()
    def generate(
        self, contexts: Sequence[str], config: DecodingConfig, rng: np.random.Generator
    ) -> list[list[Generation]]:
        """Generate up to `n_best` sentences for each context. A long context loses its start."""
        transformer = self.transformer.eval()
        device, start = transformer.device, transformer.start_token
        max_context = room_for_context(transformer, config)
        prompts = [[start, *tokens[-max_context:]] for tokens in transformer.tokens(contexts)]
        sizes = [(len(prompt) + config.max_tokens) * config.width for prompt in prompts]
        outputs: list[list[Generation]] = [[] for _ in prompts]
        state_class = _KvCacheState if transformer.can_pad else _UncachedState
        with config.precision(device):
            for rows in by_length(sizes, CACHED_TOKENS[device.type], transformer.can_pad):
                decoder_state = state_class(self, [prompts[row] for row in rows], config)
                hypotheses = search(decoder_state, len(rows), grammars.TEXT.to(device), config, rng)
                for row, n_best in zip(rows, hypotheses, strict=True):
                    outputs[row] = [Generation(self.text_of(ids), score) for ids, score in n_best]
        return outputs

    def text_of(self, ids: Sequence[int]) -> str:
        """Decode the search's token ids."""
        tokens = [id_ - FIRST_WORD for id_ in ids if id_ >= FIRST_WORD]
        return _decode(self.transformer.tokenizer, tokens).strip()

    def sentence_scores(self, logits: Tensor, history: Tensor, config: DecodingConfig) -> Tensor:
        """Turn the model's logits into log-probabilities over the search's token ids."""
        masks, scores, length = self.masks, logits.float().log_softmax(1), history.shape[1] - 1
        texts = map(self.text_of, history.tolist())
        done = [bool(text) and not text[-1].isalnum() and self.is_complete(text) for text in texts]
        new_word = masks.opens_word | masks.is_unspaced
        ends = masks.breaks | torch.tensor(done, device=logits.device)[:, None] & new_word
        banned = ends | masks.unused
        if not config.unknown:
            banned |= masks.opens_tag
        if not length:  # Anything else would belong to the context's last sentence.
            banned |= ~masks.opens_word
        if length + 1 < config.min_tokens:  # After a full stop it could only end, too soon.
            banned |= masks.has_stop
        allowed = scores.masked_fill(banned, -torch.inf)
        shifted = functional.pad(allowed, (FIRST_WORD, 0), value=-torch.inf)
        if length:
            shifted[:, END] = scores.masked_fill_(~ends, -torch.inf).logsumexp(1)
        return shifted


class _UncachedState:
    """Decoder state that runs each whole text again for every token. Prompts have one length."""

    def __init__(
        self, generator: SentenceGenerator, prompts: Sequence[list[int]], config: DecodingConfig
    ) -> None:
        self.generator, self.config = generator, config
        self.vocab_size = FIRST_WORD + len(generator.masks.breaks)
        self.prompts = torch.tensor(prompts, device=generator.transformer.device)

    def advance(self, live: Tensor, history: Tensor, banned: Tensor) -> TopK:
        texts = torch.cat([self.prompts[live // self.config.width], history[:, 1:] - FIRST_WORD], 1)
        batches = texts.split(max(1, READ_TOKENS[texts.device.type] // texts.shape[1]))
        logits = torch.cat([self.generator.transformer(batch, 1)[:, 0] for batch in batches])
        scores = self.generator.sentence_scores(logits, history, self.config)
        return partial(masked_topk, scores, banned=banned)

    def reorder(self, parents: Tensor) -> None:
        """Do nothing: a row's history is all its state."""


class _KvCacheState:
    """Decoder state with a key-value cache of the live rows. Prompts come shortest first."""

    def __init__(
        self, generator: SentenceGenerator, prompts: Sequence[list[int]], config: DecodingConfig
    ) -> None:
        self.generator, self.config = generator, config
        self.vocab_size = FIRST_WORD + len(generator.masks.breaks)
        from transformers import DynamicCache

        lengths, device = list(map(len, prompts)), generator.transformer.device
        longest = max(lengths)
        padded = torch.tensor([[-1] * (longest - len(p)) + p for p in prompts], device=device)
        self.mask = padded >= 0

        def read(rows: list[int]) -> tuple[Tensor, Any]:
            tokens, cache = padded[rows, -lengths[rows[-1]] :], DynamicCache()
            return self._forward(tokens.clamp_min(0), tokens >= 0, cache), cache.layers

        def joined(parts: Iterable[Tensor]) -> Tensor:
            return torch.cat([functional.pad(p, (0, 0, longest - p.shape[2], 0)) for p in parts])

        # Writing gains from a large batch, but reading would spend a third of it on padding.
        batches = list(by_length(lengths, READ_TOKENS[device.type]))
        logits, caches = zip(*map_batches(read, batches, device), strict=True)
        self.logits = torch.cat(logits)
        self.cache: Any = DynamicCache(
            (joined(part.keys for part in parts), joined(part.values for part in parts))
            for parts in zip(*caches, strict=True)
        )
        # Each hypothesis's row in the cache.
        self.cache_rows = torch.arange(len(prompts), device=device).repeat_interleave(config.width)

    def advance(self, live: Tensor, history: Tensor, banned: Tensor) -> TopK:
        cache_rows = self.cache_rows[live]
        if history.shape[1] > 1:
            in_order = torch.arange(len(live), device=live.device)
            if len(live) != len(self.mask) or not cache_rows.equal(in_order):
                self.cache.reorder_cache(cache_rows)
            self.mask = functional.pad(self.mask[cache_rows], (0, 1), value=True)
            self.logits = self._forward(history[:, -1:] - FIRST_WORD, self.mask, self.cache)
            self.cache_rows[live] = cache_rows = in_order
        scores = self.generator.sentence_scores(self.logits[cache_rows], history, self.config)
        return partial(masked_topk, scores, banned=banned)

    def reorder(self, parents: Tensor) -> None:
        self.cache_rows = self.cache_rows[parents]

    def _forward(self, tokens: Tensor, mask: Tensor, cache: Any) -> Tensor:
        """Add the tokens to the cache, and return the last one's logits."""
        transformer = self.generator.transformer
        inputs = {"cache": cache, "attention_mask": mask.long(), "use_cache": True}
        if "position_ids" in transformer.arguments:  # ALiBi needs none.
            inputs["position_ids"] = (mask.cumsum(1) - 1).clamp_min(0)[:, -tokens.shape[1] :]
        logits: Tensor = transformer.run(tokens, 1, **inputs).logits[:, -1]
        return logits


def room_for_context(transformer: Transformer, config: DecodingConfig) -> int:
    room = transformer.max_tokens - 1 - config.max_tokens
    require(
        room > 0,
        f"the backbone reads {transformer.max_tokens} tokens in all; lower decoding.max_tokens",
    )
    return room


def _decode(tokenizer: Any, tokens: list[int]) -> str:
    return str(tokenizer.decode(tokens, clean_up_tokenization_spaces=False))
