"""A benchmark's question -> a context and endings that follow it, which is what models score."""

import re
from collections.abc import Callable
from pathlib import Path

from modeling.errors import require
from pipelines.data.readers.known_layouts import Layout
from pipelines.data.readers.layout import as_sentences

# For a cause and for an effect, in XCOPA's languages. The words are lm-evaluation-harness's.
CONNECTIVES = {
    "en": ("because", "therefore"),
    "et": ("sest", "seetõttu"),
    "ht": ("poukisa", "donk sa"),
    "id": ("karena", "maka"),
    "it": ("perché", "quindi"),
    "qu": ("imataq", "chaymi"),
    "sw": ("kwa sababu", "kwa hiyo"),
    "ta": ("காரணமாக", "எனவே"),
    "th": ("เพราะ", "ดังนั้น"),
    "tr": ("çünkü", "bu yüzden"),
    "vi": ("bởi vì", "vì vậy"),
    "zh": ("因为", "所以"),
}
_QUESTIONS = ("cause", "effect")
_FINISHED = re.compile(r"[.!?][\"')\]\u201d\u2019]*$")

Texts = tuple[str, ...]


def frame(
    layout: Layout, context: Texts, endings: Texts, part: Callable[[str], str], language: str
) -> tuple[Texts, Texts]:
    """Return an item's sentences and endings. `part` gives the row's text for a role."""
    if layout.has_markup:
        context, endings = (tuple(map(_without_markup, texts)) for texts in (context, endings))
    context, stem = as_sentences(context, language), part("stem")
    if layout.stem_in_context and context[1:] and not _FINISHED.search(context[-1]):
        context, stem = context[:-1], context[-1]
    if layout.asks_for and context:
        connective = _connective(part("asks_for").casefold(), language)
        premise = context[-1].rstrip(".\u3002")
        context = *context[:-1], premise + ("\uff0c" if language == "zh" else " ") + connective
        endings = tuple(_in_mid_sentence(text, language) for text in endings)
    require(not layout.after or bool(part("after")), "the last observation is missing; fill it in")
    stem = stem[:1].upper() + stem[1:]
    return context, tuple(text and f"{stem} {text} {part('after')}".strip() for text in endings)


def language_in_name(path: Path) -> str | None:
    """Find the language in a name such as val.it.jsonl or it/validation.parquet."""
    words = *path.name.split("."), path.parent.name
    return next((word for word in words if word in CONNECTIVES), None)


def _connective(question: str, language: str) -> str:
    require(question in _QUESTIONS, f"the item asks for {question!r:.40}; write cause or effect")
    require(
        language in CONNECTIVES,
        f"no word for a {question} is known in '{language}'; "
        f"give one of {', '.join(CONNECTIVES)} as --language",
    )
    return CONNECTIVES[language][_QUESTIONS.index(question)]


def _in_mid_sentence(text: str, language: str) -> str:
    return text if re.match(r"I\b", text) and language == "en" else text[:1].lower() + text[1:]


def _without_markup(text: str) -> str:
    text = re.sub(r"(?<![.!?]) \[(?:title|step)\]", ".", text)
    return " ".join(re.sub(r"\[(?:header|title|step|substeps)\]", " ", text).split())
