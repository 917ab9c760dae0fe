"""What a next-sentence model writes, beside what it should have: as text, or as events."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import fmean

import numpy as np

from modeling.text.events import Event
from modeling.text.vocabulary import UNKNOWN_WORD
from pipelines.data.corpus.sequences import Item, Sentence
from pipelines.report.axes import Axis
from pipelines.report.blocks import (
    MAX_CHARACTERS,
    Block,
    Cell,
    Grid,
    Section,
    Span,
    Table,
    Text,
    Tile,
    Tiles,
    clip,
)
from pipelines.report.charts import Bar, Bars, HeatMap, Histogram
from pipelines.results import evenly_spaced
from pipelines.tasks.next.diagnostics import attention_map, has_attention
from pipelines.tasks.next.predictor import NextPredictor
from pipelines.tasks.next.scoring import Outputs

EXAMPLES, COMMONEST, MAPS = 10, 8, 2
MAP_TOKENS = 36  # Along either side.
MAX_BINS = 9  # To half a page.
LABEL_CHARACTERS = 110
NOTHING = "(nothing)"
WORD = re.compile(rf"({UNKNOWN_WORD}|\w+)")


def output_sections(predictor: NextPredictor, outputs: Outputs) -> list[Section]:
    sections = WRITERS[predictor.model.system.writes](predictor, outputs)
    return sections + _attention(predictor, outputs) if has_attention(predictor.model) else sections


def _text_sections(predictor: NextPredictor, outputs: Outputs) -> list[Section]:
    join = predictor.tokenizer.join
    rows: list[list[Cell]] = []
    for row in evenly_spaced(len(outputs.items), EXAMPLES):
        item = outputs.items[row]
        gold, written = join(item.target.tokens), join(outputs.best[row].tokens)
        rows.append([_input(predictor, item), clip(gold), _marked_text(clip(written), gold)])

    predicted = [sentence.tokens for sentence in outputs.best]
    targets = [item.target.tokens for item in outputs.items]
    vocabulary = predictor.model.vocabularies["text"]

    def unknown(sentences: Sequence[Sequence[str]]) -> float:
        flags = [vocabulary.known(word) == UNKNOWN_WORD for one in sentences for word in one]
        return fmean(flags or [0])

    ours, theirs = list(map(len, predicted)), list(map(len, targets))
    tiles = [
        Tile("Mean length", f"{fmean(ours):.1f}", f"tokens; gold {fmean(theirs):.1f}"),
        Tile("Outside the vocabulary", f"{unknown(predicted):.1%}", f"gold {unknown(targets):.1%}"),
    ]
    if not predictor.model.system.is_baseline:
        limit = predictor.config.decoding.max_tokens
        cut = fmean(predictor.model.tokens_in(sentence) >= limit for sentence in outputs.best)
        tiles.append(Tile("At the length limit", f"{cut:.1%}", f"of {limit} tokens"))
    lengths = _histogram("Sentences by length", "tokens", ours, theirs, size=(760, 220))
    most_common = _commonest("Predicted sentences", [join(one) or NOTHING for one in predicted])
    return [
        _examples(rows, "Words of the prediction that stand in the gold sentence are marked."),
        Section("Lengths", [Tiles(tiles), lengths]),
        Section("Commonest outputs", [most_common]),
    ]


def _event_sections(predictor: NextPredictor, outputs: Outputs) -> list[Section]:
    """Of the items that the event scores count: those whose target has an event."""
    pairs = [(item, best) for item, best in zip(*outputs, strict=True) if item.target.events]
    if not pairs:
        return [Section("Predictions", [Text("No target has an event.")])]
    rows = []
    for row in evenly_spaced(len(pairs), EXAMPLES):
        item, best = pairs[row]
        truth, text = item.target.events[0], clip(predictor.tokenizer.join(item.target.tokens))
        gold = [Span(clip(_event(truth)), "code"), Span(text, "aside")]
        rows.append([_input(predictor, item), gold, _marked_events(best, truth)])

    predicted = [best.events for _, best in pairs]
    targets = [item.target.events for item, _ in pairs]
    arguments = (
        [_arguments(events[0]) for events in side if events] for side in (predicted, targets)
    )
    lengths = [_histogram("First events by size", "arguments of the verb", *arguments)]
    if any(not stage.target.first_only for stage in predictor.model.system.stages):
        counts = (list(map(len, side)) for side in (predicted, targets))
        lengths.append(_histogram("Sentences by size", "events", *counts))
    most_common = [
        _commonest(title, [_event(events[0]) if events else NOTHING for events in side])
        for title, side in (("Predicted first events", predicted), ("Gold first events", targets))
    ]
    key = (
        "An event is verb(subject, object, preposition noun …), and · is an empty slot. Gold is "
        "the next sentence's first event, and slots that match it are marked."
    )
    return [
        _examples(rows, key),
        Section("Lengths", [Grid(lengths)]),
        Section("Commonest outputs", most_common),
    ]


WRITERS = {"text": _text_sections, "events": _event_sections}


def _examples(rows: Sequence[Sequence[Cell]], key: str) -> Section:
    table = Table(["Input", "Gold", "Prediction"], rows, text_columns=3)
    return Section("Predictions", [Text(f"Evenly spaced, not picked. {key}", "small"), table])


def _input(predictor: NextPredictor, item: Item) -> list[Span]:
    text = " ".join(predictor.tokenizer.join(sentence.tokens) for sentence in item.context)
    # The end of a long context is what the next sentence follows.
    text = text if len(text) <= MAX_CHARACTERS else "…" + text[1 - MAX_CHARACTERS :]
    if not predictor.model.system.reads_events:
        return [Span(text)]
    events = [event for sentence in item.context for event in sentence.events]
    return [Span(_events(events) or "(no event)", "code"), Span(text, "aside")]


def _marked_text(written: str, gold: str) -> list[Span]:
    """As in BLEU, each gold word is matched once."""
    unmatched, spans = Counter(word for word in WORD.findall(gold) if word != UNKNOWN_WORD), []
    for piece in WORD.split(written) if written else [NOTHING]:
        spans.append(Span(piece, "match" if unmatched[piece] > 0 else ""))
        unmatched[piece] -= 1
    return spans


def _marked_events(prediction: Sentence, truth: Event) -> list[Span]:
    if not prediction.events:
        return [Span(NOTHING)]
    first, *later = prediction.events
    verb, *slots = (
        Span(mine, "code match" if mine == true and UNKNOWN_WORD not in mine else "code")
        for mine, true in zip_longest(_slots(first), _slots(truth))
        if mine
    )
    listed = [span for slot in slots for span in (Span(", ", "code"), slot)][1:]
    rest = [Span(_events(later), "code aside")] if later else []
    return [verb, Span("(", "code"), *listed, Span(")", "code"), *rest]


def _slots(event: Event) -> list[str]:
    phrases = (f"{preposition} {noun}" for noun, preposition in event.prepositions)
    return [event.verb, event.subject or "·", event.object or "·", *phrases]


def _event(event: Event) -> str:
    verb, *slots = _slots(event)
    return f"{verb}({', '.join(slots)})"


def _events(events: Iterable[Event]) -> str:
    return clip("; ".join(map(_event, events)))


def _arguments(event: Event) -> int:
    return bool(event.subject) + bool(event.object) + len(event.prepositions)


def _histogram(
    title: str,
    unit: str,
    predicted: Sequence[int],
    gold: Sequence[int],
    *,
    size: tuple[int, int] = (380, 220),
) -> Histogram:
    """A rare long one does not stretch the axis: the last bin takes all that lie beyond."""
    most = int(max(np.percentile(side, 98) for side in (predicted, gold) if side))
    room = MAX_BINS * size[0] // 380
    width = next((step for step in (1, 2, 5, 10, 20, 50) if most // step < room), 100)
    count = most // width + 1
    bins = [
        str(start) if width == 1 else f"{start}\N{EN DASH}{start + width - 1}"
        for start in range(0, count * width, width)
    ]
    if max([*predicted, *gold]) >= count * width:
        bins[-1] = f"{(count - 1) * width}+"
    shares: dict[str, Sequence[float]] = {}
    for name, side in (("Prediction", predicted), ("Gold", gold)):
        found = Counter(min(length // width, count - 1) for length in side)
        shares[name] = [found[number] / max(len(side), 1) for number in range(count)]
    return Histogram(title, bins, shares, unit, size)


def _commonest(title: str, outputs: Sequence[str]) -> Block:
    counts = Counter(outputs)
    bars = [
        Bar(clip(output, LABEL_CHARACTERS), count / len(outputs), detail=f"{count:,} times")
        for output, count in counts.most_common(COMMONEST)
        if count > 1
    ]
    if not bars:
        return Text(f"{title}: none occurs twice.")
    return Bars(f"{title}: {len(counts):,} distinct in {len(outputs):,}", bars, Axis(percent=True))


def _attention(predictor: NextPredictor, outputs: Outputs) -> list[Section]:
    model, (items, best) = predictor.model, outputs
    view = model.system.stages[0].source
    fitting = [
        row
        for row in evenly_spaced(len(items), 100)
        if 4 < len(view.encode(items[row].context, model.vocabularies)) <= MAP_TOKENS
    ]
    rows = fitting or list(range(len(items)))
    maps = []
    for row in (rows[place] for place in evenly_spaced(len(rows), MAPS)):
        if found := attention_map(model, items[row], best[row], predictor.config.decoding):
            title = f"Item {row + 1:,}"
            if len(found.source) > MAP_TOKENS:
                title += f", the last {MAP_TOKENS} of {len(found.source):,} tokens read"
            if len(found.output) > MAP_TOKENS:
                title += f", the first {MAP_TOKENS} of {len(found.output):,} tokens written"
            weights = [shares[-MAP_TOKENS:] for shares in found.weights[:MAP_TOKENS]]
            sides = found.output[:MAP_TOKENS], found.source[-MAP_TOKENS:]
            maps.append(HeatMap(title, *sides, weights))
    about = Text(
        f"Each row is a token that the {model.system.stages[0].name} network wrote, and shows "
        "its attention over the input, which runs along the top as the network reads it."
    )
    are_narrow = all(len(one.columns) <= MAP_TOKENS // 2 for one in maps)
    return [Section("Attention", [about, Grid(maps)] if are_narrow else [about, *maps])]
