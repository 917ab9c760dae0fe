"""A cloze model's sections: accuracy, context ablations and calibration."""

from modeling.cloze.calibration import BOUNDS, Reliability
from modeling.metrics.paired import difference
from pipelines.report.blocks import (
    Axis,
    Bar,
    Bars,
    Block,
    Grid,
    LineChart,
    Point,
    Section,
    Series,
    Stack,
    Table,
    Text,
    Tile,
    Tiles,
    format_interval,
)
from pipelines.report.splits import is_sample, split_name, split_scope
from pipelines.results import Result
from pipelines.tasks.cloze.diagnostics import REMOVED, SWAPPED, ContextProbe
from pipelines.tasks.cloze.predictor import ClozePredictor
from pipelines.tasks.cloze.published import CLOZE_FIGURES, STORY_CLOZE_2016
from pipelines.tasks.cloze.report_stories import story_sections
from pipelines.tasks.cloze.scoring import Outputs, SwapLogits, accuracy, chance_scores
from pipelines.tasks.cloze.table import answers

CONTEXTS = {"accuracy": "Its own story", SWAPPED: "Another story", REMOVED: "No story"}
MIN_ITEMS_FOR_VERDICT = 30


def cloze_sections(predictor: ClozePredictor, result: Result, split: str) -> list[Section]:
    outputs = result.outputs[split]
    return [
        _scores(predictor, result),
        _context_ablation(result, split),
        _calibration(outputs, predictor.temperature),
        *story_sections(ContextProbe(predictor, outputs.items), outputs),
    ]


def _scores(predictor: ClozePredictor, result: Result) -> Section:
    tiles = []
    for split, scores in result.scores.items():
        score, dataset = scores["accuracy"], result.data.datasets[split]
        label = f"{split_name(split)} accuracy" + (f", {dataset.label}" if dataset.label else "")
        detail = f"{format_interval(score)}, on {dataset.items:,} items"
        tiles.append(Tile(label, f"{score.value:.1%}", detail))
        for name, rank in scores.items():
            if name not in CONTEXTS:
                title = name.replace("_", " ").replace("mrr", "MRR")
                interval = f"{rank.shown(rank.low)} to {rank.shown(rank.high)}"
                tiles.append(Tile(f"{split_name(split)} {title}", rank.shown(rank.value), interval))
    published = _published(result, predictor.regime)
    return Section("Scores", [Tiles(tiles), *published], "Intervals are 95%, over items")


def _published(result: Result, regime: str) -> list[Block]:
    """Rank the model among published results: on test if comparable, else on validation."""
    splits = sorted(result.scores)
    split = next((name for name in splits if not _why_not_comparable(result, name)), None)
    if split is None:
        reason = _why_not_comparable(result, splits[0])
        return [Text(f"Not comparable with published figures: {reason}.", "small")]
    cloze_set = STORY_CLOZE_2016[result.data.datasets[split].digest]
    bars = [
        Bar(figure.system, value, detail=figure.source, muted=True)
        for figure in CLOZE_FIGURES.get(regime, [])
        if (value := getattr(figure, cloze_set))
    ]
    if not bars:
        return [Text(f"No published figure of the {regime} regime is at hand.", "small")]
    score = result.scores[split]["accuracy"]
    bars.append(Bar("This model", score.value, score.low, score.high))
    title = f"Beside published {regime} results on the 2016 Story Cloze {cloze_set} set"
    note = (
        "Each published figure has an interval of about ±2 points too. The systems also differ in "
        "their encoders: Jendele et al. read skip-thought vectors."
    )
    ranked = sorted(bars, key=lambda bar: -bar.value)
    return [Bars(title, ranked, dots=True), Text(note, "small")]


def _why_not_comparable(result: Result, split: str) -> str | None:
    dataset = result.data.datasets[split]
    if is_sample(result, split):
        return "this is the bundled sample"
    if dataset.label:
        return f"these items have {dataset.label}"
    if dataset.digest not in STORY_CLOZE_2016:
        return "these items are not the whole 2016 Story Cloze validation or test set, in order"
    if STORY_CLOZE_2016[dataset.digest] == "test" and split == "valid":
        return "the published test items helped to choose the model"
    return None


def _context_ablation(result: Result, split: str) -> Section:
    if REMOVED not in result.scores[split]:  # A slow model has the controls for one split only.
        split = list(result.outputs)[-1]
    outputs, scores = result.outputs[split], result.scores[split]
    bars = [
        Bar(label, scores[name].value, scores[name].low, scores[name].high)
        for name, label in CONTEXTS.items()
        if name in scores
    ]
    title = "Accuracy on the same endings, by the context that the model is given"
    blocks: list[Block] = [
        Bars(title, bars, dots=True, marker=(_chance(outputs), "chance")),
        Text(
            "Accuracy above chance with another story, or with none, comes from the endings "
            "alone. The model never met an empty context in training, so the swap is the fairer "
            "test.",
            "small",
        ),
    ]
    if outputs.swap:
        blocks.insert(0, _verdict(outputs.swap, _chance(outputs)))
    return Section("Does it read the story?", blocks, split_scope(result, split))


def _verdict(swap: SwapLogits, chance: float) -> Text:
    """Say whether the model beats both chance and its own accuracy with swapped contexts."""
    own, other = (accuracy(swap.items, logits) for logits in (swap.own, swap.other))
    gain = difference(own, other).gain
    if len(swap.items) < MIN_ITEMS_FOR_VERDICT:
        verdict = "Too few items to tell."
    elif own.low <= chance:
        verdict = "It does no better than chance."
    else:
        verdict = "Yes." if gain.low > 0 else "These items do not show it."
    changes = (swap.own.argmax(1) != swap.other.argmax(1)).double().mean()
    return Text(
        f"{verdict} Its own story is worth {100 * gain.value:+.1f} points over another "
        f"({format_interval(gain)}, paired by item), and the swap changes {changes:.0%} of its "
        "choices.",
        "finding",
    )


def _chance(outputs: Outputs) -> float:
    return chance_scores(outputs.items)["accuracy"]


def _calibration(outputs: Outputs, temperature: float) -> Section:
    labels = answers(outputs.items)
    versions = {"As served": Reliability.of(outputs.logits, labels)}
    if temperature != 1:
        versions["Uncalibrated"] = Reliability.of(outputs.logits * temperature, labels)
    served = versions["As served"]
    points = [Point(x, right.value, right.low, right.high) for x, right in served.bins]
    series = [Series("As served", points)]
    if raw := versions.get("Uncalibrated"):
        series.append(Series("Uncalibrated", [Point(x, right.value) for x, right in raw.bins]))
    start = min(round(_chance(outputs), 6), points[0].x)
    series.append(Series("Ideal", [Point(start, start), Point(1, 1)], dashed=True))
    x, y = Axis("probability of the chosen ending", True), Axis("share that is right", True)
    rows = [[name, f"{fit.error:.1%}", f"{fit.log_loss:.3f}"] for name, fit in versions.items()]
    explanation = (
        "The error is the mean gap between probability and share right, over bins of equal size. "
        f"True probabilities would show about {served.noise:.1%} on this many items."
    )
    if any(item.also_right for item in outputs.items):
        explanation += " Several right endings share the probability, so the chosen one's is low."
    beside: list[Block] = [
        Table(["", "Error", "Log loss"], rows),
        Text(explanation),
        _temperature_note(temperature),
    ]
    chart = LineChart("Reliability", series, x, y, height=290)
    return Section("Calibration", [Grid([chart, Stack(beside)])])


def _temperature_note(temperature: float) -> Text:
    if temperature == 1:
        return Text("This model has no fitted temperature.")
    if temperature > 0.99 * BOUNDS[1]:
        return Text(
            "On the validation data the model's confidence was worth nothing, so calibration "
            "makes all its probabilities even."
        )
    return Text(
        f"Logits are divided by a temperature of {temperature:.3g}. It was fitted on the "
        "validation data, so the error there leans low."
    )
