"""The report's Table 1 with its claims, the rows that only those need, and a baseline."""

from pipelines.tasks.cloze.published import CLOZE_FIGURES
from tuning.reproduce.layout import SPEED, Check, Claim, Column, Row, Table

NO_HELP = 0.02  # About the interval of one accuracy on the 1,871 test items.
FAR = 0.05  # About half of the published gap.
NO_FASTER = 1.1


def _row(label: str, model: str, published_as: str | None = None) -> Row:
    figures = {one.system: one for listed in CLOZE_FIGURES.values() for one in listed}
    figure = figures[published_as or label]
    assert figure.validation
    return Row(label, model, {"valid/accuracy": figure.validation, "test/accuracy": figure.test})


def _ahead(model: str, *others: str, by: float = 0) -> list[Check]:
    return [Check("accuracy", model, other, above=by) for other in others]


def _learnt(model: str) -> list[Check]:
    return [Check("accuracy", model, above=0.5)]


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
        Claim("lstm-over-gru", "The LSTM beats the GRU", _ahead("lstm", "gru"), _learnt("gru")),
        Claim(
            "vanilla-behind",
            "The vanilla RNN is far behind",
            _ahead("gru", "vanilla", by=FAR),
            _learnt("gru"),
        ),
        Claim(
            "attention-no-help",
            "Attention is no help",
            [Check("accuracy", one, "gru", below=NO_HELP) for one in ("gru-bahdanau", "gru-luong")],
            _learnt("gru"),
        ),
        Claim(
            "attention-alone",
            "Attention alone stays under 60%",
            [Check("accuracy", "attention-only", below=0.6)],
            _learnt("gru"),
        ),
        Claim(
            "rmsprop-best",
            "RMSProp is best for the GRU",
            _ahead("gru", "gru-adam", "gru-adadelta", "gru-sgd"),
            _learnt("gru"),
        ),
        Claim(
            "skips-together",
            "Uni-skip and bi-skip are better together",
            _ahead("gru-both-skips", "gru-uni-skip", "gru-bi-skip"),
            _learnt("gru-uni-skip"),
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
