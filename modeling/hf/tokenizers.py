"""Stand-ins for what a Hugging Face tokeniser may lack: a decoder, a start token, a pad token."""

from collections.abc import Sequence
from typing import Any

PROBE = "It began to rain unremittingly."


def token_ids(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    """Tokenize with no special tokens. A text that spells one, such as </s>, stays text."""
    ids: list[list[int]] = tokenizer(
        list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
    )["input_ids"]
    return ids


def ensure_decoder(tokenizer: Any) -> None:
    """Give a tokeniser whose decoded text keeps its subword marks the decoder for those marks."""
    from tokenizers import decoders

    by_mark = {
        "▁": decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
        ),
        "Ġ": decoders.ByteLevel(),
        "##": decoders.WordPiece(cleanup=False),
        "</w>": decoders.BPEDecoder(),
    }
    text = tokenizer.decode(token_ids(tokenizer, [PROBE])[0])
    mark = next((mark for mark in by_mark if mark in text), None)
    if mark and hasattr(tokenizer, "backend_tokenizer"):
        tokenizer.backend_tokenizer.decoder = by_mark[mark]


def ensure_pad_token(tokenizer: Any) -> None:
    """Set a missing pad token. Any will do: it is masked, and on the right shifts no position."""
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.convert_ids_to_tokens(start_token(tokenizer))
        tokenizer.padding_side = "right"


def start_token(tokenizer: Any) -> int:
    """Return the token to put before a text, so that its first token has a probability."""
    special = tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.cls_token_id
    (ordinary,) = token_ids(tokenizer, [".\n"])
    return next(token for token in (*special, *ordinary[::-1], 0) if token is not None)


def word_separator(tokenizer: Any) -> str:
    """Return the prefix of a text that follows another. SentencePiece adds its own space."""
    first, second, both = token_ids(tokenizer, ["a", "a", "a a"])
    return "" if first + second == both else " "
