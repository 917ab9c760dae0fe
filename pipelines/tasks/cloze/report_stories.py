"""A cloze model's sections on single stories: attributions to sentences, and mistakes."""

import torch

from modeling.cloze.ties import item_credit
from pipelines.report.blocks import Bar, Bars, Block, Card, CardLine, Section, Text, clip
from pipelines.results import evenly_spaced
from pipelines.tasks.cloze.diagnostics import ContextProbe
from pipelines.tasks.cloze.scoring import Outputs
from pipelines.tasks.cloze.table import answers

MISTAKES, SUCCESSES = 6, 2
LAST_SENTENCES = 8  # Of a longer context, only these are shown and left out in turn.
OTHER_ENDINGS = 2  # Shown besides the chosen and the right one.
AVERAGED_SENTENCES = 800  # Bounds the items behind the means, each of which is read many times.
AVERAGED_BY_SLOW_MODELS = 120


def story_sections(probe: ContextProbe, outputs: Outputs) -> list[Section]:
    items, logits = outputs.items, outputs.logits
    by_confidence = logits.double().softmax(1).amax(1).argsort(descending=True, stable=True)
    credit = item_credit(logits, answers(items))[by_confidence]
    right, wrong = by_confidence[credit == 1].tolist(), by_confidence[credit == 0].tolist()
    tied = len(items) - len(right) - len(wrong)
    successes = [right[place] for place in evenly_spaced(len(right), SUCCESSES)]
    longest = max(len(item.context) for item in items)
    sentences = AVERAGED_BY_SLOW_MODELS if probe.predictor.family.is_slow else AVERAGED_SENTENCES
    averaged = evenly_spaced(len(items), max(sentences // max(longest, 4), 1))
    attributions = _Attributions(probe, outputs, sorted({*averaged, *successes, *wrong[:MISTAKES]}))

    if attributions.has_attention:
        title = "Attention over the sentences"
        about = (
            "The model's attention weights while it scores the ending that it chooses. They "
            "include that ending itself, and add up to 100%."
        )
    else:
        title = "What each sentence is worth"
        about = (
            "This model has no attention. In its place, each sentence is left out in turn. Its "
            "figure is the probability, in points, that the chosen ending then loses."
        )
    reading: list[Block] = [
        Text(about),
        attributions.means(averaged),
        *map(attributions.card, successes),
    ]
    mistakes: list[Block] = [
        Text(
            f"Wrong on {len(wrong):,} of {len(items):,} items"
            + (f", and tied on {tied:,}." if tied else ".")
            + (" Those that it was surest of come first." if len(wrong) > 1 else "")
        ),
        *map(attributions.card, wrong[:MISTAKES]),
    ]
    return [Section(title, reading), Section("Most confident mistakes", mistakes)]


class _Attributions:
    """Each sentence's attention weight in some items, or else its leave-one-out effect."""

    def __init__(self, probe: ContextProbe, outputs: Outputs, rows: list[int]) -> None:
        self.items, self.logits = outputs.items, outputs.logits
        chosen = torch.tensor(rows), self.logits[rows].argmax(1)
        attention = probe.attention(*chosen)
        self.has_attention = attention is not None
        if attention is None:
            weights, own = probe.support(*chosen, LAST_SENTENCES), torch.zeros(len(rows))
        else:
            weights, own = attention[:, :-1][:, -LAST_SENTENCES:], attention[:, -1]
        self.on_ending = dict(zip(rows, own.tolist(), strict=True))
        self.on_sentences = {
            row: padded[-len(self.items[row].context) :]
            for row, padded in zip(rows, weights.tolist(), strict=True)
        }

    def means(self, rows: list[int]) -> Bars:
        lengths = {len(self.items[row].context) for row in rows}
        bars = []
        for back in range(min(max(lengths), LAST_SENTENCES), 0, -1):
            stories = (self.on_sentences[row] for row in rows)
            sizes = [abs(weights[-back]) for weights in stories if len(weights) >= back]
            label = f"Sentence {max(lengths) - back + 1}"
            if len(lengths) > 1:
                label = f"{back} before the ending"
            bars.append(Bar(label, sum(sizes) / len(sizes)))
        if self.has_attention:
            bars.append(Bar("The ending", sum(self.on_ending[row] for row in rows) / len(rows)))
        measure = "weight" if self.has_attention else "change in probability, up or down,"
        return Bars(f"Mean {measure} over {len(rows):,} items", bars)

    def card(self, row: int) -> Card:
        item, weights = self.items[row], self.on_sentences[row]
        full = 1 if self.has_attention else max(*map(abs, weights), 0.1)
        story = [
            CardLine(clip(sentence), self._format(weight), weight / full)
            for sentence, weight in zip(item.context[-LAST_SENTENCES:], weights, strict=True)
        ]
        if hidden := len(item.context) - len(story):
            story.insert(0, CardLine(f"({hidden} before these)", tone="muted"))
        if self.has_attention:
            own = self.on_ending[row]
            story.append(CardLine("(the chosen ending)", self._format(own), own, tone="muted"))
        heading = f"Item {row + 1:,}" + (f" · {clip(item.id)}" if item.id else "")
        measure = "attention" if self.has_attention else "points lost without it"
        return Card([(heading, measure, story), ("Endings", "probability", self._endings(row))])

    def _endings(self, row: int) -> list[CardLine]:
        item, logits = self.items[row], self.logits[row]
        ranked = logits[: len(item.endings)].argsort(descending=True, stable=True).tolist()
        probabilities, lines = logits.double().softmax(0).tolist(), []
        for rank, ending in enumerate(ranked):
            is_right = ending + 1 in item.labels
            if is_right or rank <= OTHER_ENDINGS:
                badge = ", ".join(["chosen"] * (rank == 0) + ["right"] * is_right)
                tone = "good" if is_right else "muted" if rank else "bad"
                text, share = clip(item.endings[ending]), probabilities[ending]
                lines.append(CardLine(text, f"{share:.1%}", share, badge, tone))
        return lines

    def _format(self, weight: float) -> str:
        return f"{weight:.0%}" if self.has_attention else f"{100 * weight:+z.1f}"
