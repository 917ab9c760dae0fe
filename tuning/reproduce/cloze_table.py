"""The report's Table 1 with its claims, the rows that only those need, and a baseline."""

from pipelines.tasks.cloze.published import CLOZE_FIGURES
from tuning.reproduce.layout import SPEED, Check, Claim, Column, Row, Table

NO_HELP = 0.02  # About the interval of one accuracy on the 1,871 test items.
FAR = 0.05  # About half of the published gap.
NO_FASTER = 1.1
CHANCE = 0.5
_GRU_LEARNT = [Check("accuracy", "gru", above=CHANCE)]


def _row(label: str, model: str, published_as: str | None = None) -> Row:
    figures = {figure.system: figure for group in CLOZE_FIGURES.values() for figure in group}
    figure = figures[published_as or label]
    assert figure.validation
    return Row(label, model, {"valid/accuracy": figure.validation, "test/accuracy": figure.test})


def _beats(model: str, *others: str, by: float = 0) -> list[Check]:
    return [Check("accuracy", model, other, above=by) for other in others]


CLOZE = Table(
    "cloze",
    "Story Cloze accuracy, beside Table 1 of Jendele et al.",
    "cloze",
    [
        Column("valid", "accuracy", "Validation", percent=True),
        Column("test", "accuracy", "Test", percent=True),
    ],
    [
        _row("Roemmele's GRU, six random endings", "gru-six-random", "GRU, six random endings"),
        _row("Roemmele's GRU, mixed endings but no LM", "gru-mixed", "GRU, mixed endings"),
        _row("GRU", "gru"),
        _row("GRU, shifted ending", "gru-shifted", "GRU, shifted ending (doubtful)"),
        _row("LSTM", "lstm"),
        _row("Vanilla RNN", "vanilla"),
        _row("Bidirectional GRU", "bigru"),
        _row("GRU, Bahdanau attention", "gru-bahdanau"),
        _row("GRU, Luong attention", "gru-luong"),
        _row("Temporal CNN", "tcnn"),
        Row("Cosine, untrained", "cosine"),
        Row("Attention alone", "attention-only"),
        Row("GRU, Adam", "gru-adam"),
        Row("GRU, AdaDelta", "gru-adadelta"),
        Row("GRU, SGD", "gru-sgd"),
        Row("GRU on uni-skip", "gru-uni-skip"),
        Row("GRU on bi-skip", "gru-bi-skip"),
        Row("GRU on both skips", "gru-both-skips"),
    ],
    [
        Claim("lstm-over-gru", "The LSTM beats the GRU", _beats("lstm", "gru"), _GRU_LEARNT),
        Claim(
            "vanilla-behind",
            "The vanilla RNN is far behind",
            _beats("gru", "vanilla", by=FAR),
            _GRU_LEARNT,
        ),
        Claim(
            "attention-no-help",
            "Attention is no help",
            [Check("accuracy", m, "gru", below=NO_HELP) for m in ("gru-bahdanau", "gru-luong")],
            _GRU_LEARNT,
        ),
        Claim(
            "attention-alone",
            "Attention alone stays under 60%",
            [Check("accuracy", "attention-only", below=0.6)],
            _GRU_LEARNT,
        ),
        Claim(
            "rmsprop-best",
            "RMSProp is best for the GRU",
            _beats("gru", "gru-adam", "gru-adadelta", "gru-sgd"),
            _GRU_LEARNT,
        ),
        Claim(
            "skips-together",
            "Uni-skip and bi-skip are better together",
            _beats("gru-both-skips", "gru-uni-skip", "gru-bi-skip"),
            [Check("accuracy", "gru-uni-skip", above=CHANCE)],
        ),
        Claim(
            "tcnn-no-faster",
            "The TCNN trains no faster",
            [Check(SPEED, "tcnn", "gru", below=NO_FASTER)],
        ),
    ],
    [
        "Roemmele's GRU with six random endings is the report's GRU with its default endings. "
        "Their mix has one ending from a language model, for which ours has a fourth random one.",
        "The published figures for the shifted ending are doubtful: the authors' public code does "
        "not appear to apply the shift.",
        "The skip-thought encoders were trained here, once each. The report's were pretrained on "
        "BookCorpus. Validation chose the checkpoints, so its figures lean high.",
    ],
)
