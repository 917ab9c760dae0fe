"""Text -> sentences and tokens, by spaCy's rules, and tokens -> text."""

import gc
import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from modeling.errors import UserError
from pipelines.data.documents import Document
from pipelines.data.readers.plain_text import paragraphs
from pipelines.data.readers.sentences import new_pipeline, sentence_starts

if TYPE_CHECKING:
    from spacy.language import Language

MAX_REMEMBERED_WORDS = 500_000
_UNKNOWN = "<unk>"
# spaCy's time grows with the square of a word's length.
_LONG_WORD_CHARACTERS = 100
_LONG_WORD = re.compile(rf'(?<!\S)\S{{{_LONG_WORD_CHARACTERS},}}?(?=[.,;:!?)"]{{0,3}}(?!\S))')

_QUOTATIONS = (
    re.compile(r'(?<!\S)(") (.+?) (")(?!\S)'),
    re.compile(r"(\u201e) (.+?) (\u201c)"),
    # Two marks that each follow an s are possessives: the boys' and girls' coats.
    re.compile(r"(?<!\S)(?!(?<=s )'[^']*s ')(') (.+?) (')(?!\S)"),
)
_NEEDLESS_SPACE = re.compile(
    r"""
      [ ](?=[.,;:!?%)\]}\u2019\u201d\u2026\u00bb]+["'\u201c]*(?!\S))          # closing marks
    | [ ](?='(?!\S)(?![ ]\d0s)|"(?:$|[ ][.,;:!?)]))                           # a quote left over
    | (?<=[(\[{\u2018\u00ab\u00bf\u00a1])[ ] | (?<=(?<![^\s(\[])["\u201c])[ ] # opening marks
    | [ ](?=(?:n['\u2019]t|['\u2019](?:s|d|m|re|ve|ll))\b)                    # did n't
    | (?<=\bgon)[ ](?=na\b) | (?<=\bgot)[ ](?=ta\b) | (?<=[ ]')[ ](?=\d0s)    # gon na, ' 80s
    | (?<=\b[cdjlmnst]['\u2019])[ ](?=\w) | (?<=qu['\u2019])[ ]               # l' eau
    | (?<=[$\#\u00a3\u00a5\u20ac\u20b9])[ ](?=\d|<unk>)                       # $ 5
    | (?<=[\w>])[ ](?=[-/\u2014][ ][\w<]) | (?<=[\w>][ ][-/\u2014])[ ](?=[\w<])  # well - known
    """,
    re.VERBOSE | re.IGNORECASE,
)


class TokenizedSentence(NamedTuple):
    text: str  # As written, but with each run of white space made one space.
    tokens: tuple[str, ...]


class Tokenizer:
    """Sentence and word tokenizer that loads spaCy lazily. No token is empty or has a space."""

    def __init__(self, language: str = "en") -> None:
        self.language = language
        self._pipeline: Language | None = None
        self._splits_at_spaces = True

    def sentences(self, document: Document) -> list[TokenizedSentence]:
        """Tokenize each passage into sentences, or into exactly one if the document is split."""
        return [s for p in document.passages for s in self._segment(p, not document.is_split)]

    def split(self, text: str) -> list[TokenizedSentence]:
        return self.sentences(Document(paragraphs(text)))

    def join(self, tokens: Sequence[str]) -> str:
        """Detokenize. Tokens do not record their spaces, so a spaced hyphen closes up."""
        text = " ".join(tokens)
        for quotation in _QUOTATIONS:
            text = quotation.sub(r"\1\2\3", text)
        return _NEEDLESS_SPACE.sub("", text)

    def _segment(self, passage: str, split: bool) -> list[TokenizedSentence]:
        pipeline = self._load()
        words = passage.split()
        if not words:
            return [] if split else [TokenizedSentence("", ())]
        text = " ".join(words)
        # spaCy sees stand-ins of the same length, and the tokens are cut from the text itself.
        masked = text.replace(_UNKNOWN, "xunkx")
        if self._splits_at_spaces and max(map(len, words)) > _LONG_WORD_CHARACTERS:
            masked = _LONG_WORD.sub(lambda word: "x".ljust(len(word[0])), masked)
        try:
            doc = pipeline(masked) if split else pipeline.make_doc(masked)
        except UnicodeEncodeError as error:
            raise UserError(f"the text {text!r:.60} is not valid Unicode; use UTF-8") from error
        offsets, is_space = doc.to_array(["IDX", "IS_SPACE"]).T
        starts = offsets[is_space == 0].tolist()
        if _UNKNOWN in text:
            starts = _isolate_unknowns(text, starts)
        tokens = tuple([text[a:b].rstrip() for a, b in pairwise([*starts, len(text)])])
        cuts = sentence_starts(text, doc) if split else [0]
        return [
            TokenizedSentence(
                text[a:b].rstrip(), tokens[bisect_left(starts, a) : bisect_left(starts, b)]
            )
            for a, b in pairwise([*cuts, len(text)])
        ]

    def _load(self) -> "Language":
        if self._pipeline is not None:
            if len(self._pipeline.vocab.strings) < MAX_REMEMBERED_WORDS:
                return self._pipeline
            self._pipeline = None  # spaCy never forgets a word
            gc.collect()
        from spacy.attrs import IS_PUNCT, IS_SPACE  # type: ignore[import-not-found]
        from spacy.tokenizer import Tokenizer as Rules  # type: ignore[import-not-found]

        pipeline = new_pipeline(self.language)
        rules, vocab = pipeline.tokenizer, pipeline.vocab
        self._splits_at_spaces = isinstance(rules, Rules)
        if isinstance(rules, Rules):
            # Most of the time goes on words that miss spaCy's small cache, and on their attributes.
            parts = "rules prefix_search suffix_search infix_finditer token_match url_match"
            settings = {part: getattr(rules, part) for part in parts.split()}
            pipeline.tokenizer = Rules(vocab, **settings, max_cache_size=MAX_REMEMBERED_WORDS)
            getters = vocab.lex_attr_getters  # type: ignore[attr-defined]
            for attribute in getters.keys() - {IS_PUNCT, IS_SPACE}:
                del getters[attribute]
        self._pipeline = pipeline
        return pipeline


def _isolate_unknowns(text: str, starts: list[int]) -> list[int]:
    """Adjust the token offsets so that each <unk> is one whole token, whatever it touches."""
    cuts = set(starts)
    for unknown in re.finditer(_UNKNOWN, text):
        start, end = unknown.span()
        cuts.difference_update(range(start, end))
        cuts.update((start, end) if text[end : end + 1].strip() else (start,))
    return sorted(cuts)
