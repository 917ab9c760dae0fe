"""A skip-thought model's sections: its perplexities, and nearest neighbours."""

from pipelines.report.blocks import Section, Table, Text, clip
from pipelines.report.splits import score_row, split_name
from pipelines.results import Result, evenly_spaced
from pipelines.tasks.skip_thought.predictor import SkipThoughtPredictor

SHOWN_SENTENCES = 12
MEANINGS = {
    "perplexity": "of both decoders together",
    "previous_perplexity": "of a sentence, from the vector of the one after it",
    "next_perplexity": "of a sentence, from the vector of the one before it",
}


def skip_thought_sections(
    predictor: SkipThoughtPredictor, result: Result, split: str
) -> list[Section]:
    rows = [score_row(result, name, MEANINGS) for name in MEANINGS]
    note = (
        f"Over a vocabulary of {len(predictor.model.vocabulary.words):,}, so it compares only with "
        "models that have the same. What the vectors are worth shows in a model that uses them. "
        f"This one's corpus makes such a model at least {predictor.training_regime}."
    )
    scores = Table(["", *map(split_name, result.scores)], rows), Text(note, "small")
    sections = [Section("Scores", scores, "Intervals are 95%, over documents")]
    if neighbours := result.outputs[split]:
        shown = [neighbours[row] for row in evenly_spaced(len(neighbours), SHOWN_SENTENCES)]
        lines = [[clip(r["sentence"]), clip(r["nearest"]), f"{r['cosine']:.2f}"] for r in shown]
        table = Table(["Sentence", f"The nearest of {len(neighbours):,}", "Cosine"], lines, 2)
        sections.append(Section("Nearest sentences", [table]))
    return sections
