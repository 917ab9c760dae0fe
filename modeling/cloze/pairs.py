"""A story and an ending as a sentence pair, with the encoder's special tokens."""

from typing import Any, NamedTuple, Self

from modeling.cloze.packing import tokenize
from modeling.cloze.score_cache import Texts
from modeling.hf.backbones import Transformer


class PairTemplate(NamedTuple):
    """The special tokens with which a tokeniser joins two texts."""

    opening: list[int]
    middle: list[int]
    closing: list[int]
    ending_type: int | None  # The token type of the second text, if the model takes types.

    @classmethod
    def of(cls, tokenizer: Any) -> Self:
        pair = tokenizer("a", "b")
        tokens, parts = pair["input_ids"], pair.sequence_ids()
        first, second = parts.index(0), parts.index(1)
        return cls(
            tokens[:first],
            tokens[first + parts.count(0) : second],
            tokens[second + parts.count(1) :],
            pair["token_type_ids"][second] if "token_type_ids" in pair else None,
        )

    def encode(
        self, transformer: Transformer, contexts: Texts, endings: Texts, prefix: str = ""
    ) -> tuple[list[list[int]], list[list[list[int]]]]:
        """Tokenize each story and each of its endings, so that story + ending is a model input."""
        prefixed = [[prefix + ending for ending in group] for group in endings]
        special_tokens = len(self.opening + self.middle + self.closing)
        stories, candidates = tokenize(transformer, contexts, prefixed, special_tokens)
        return (
            [self.opening + story + self.middle for story in stories],
            [[ending + self.closing for ending in group] for group in candidates],
        )
