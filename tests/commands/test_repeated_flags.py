"""A flag that is given twice is used twice, or refused."""

import pytest

from modeling.errors import UserError
from tests.support import FIXTURES
from thenwhat.arguments import flags_of, parse
from thenwhat.commands import COMMANDS
from thenwhat.flags import plain_settings

MODELS = FIXTURES / "v1" / "models"


def test_compare_takes_the_models_of_every_flag(thenwhat):
    names = [str(MODELS / name) for name in ("recurrent", "attention", "tcnn")]
    result = thenwhat("compare", "--models", names[0], "--models", *names[1:], "--json").json
    assert [model["model_uri"] for model in result["models"]] == names


def test_reproduce_takes_the_tables_of_every_flag(thenwhat):
    assert "in two commands" in thenwhat("reproduce", "--table=cloze", "--table=text").refusal


def test_events_takes_every_text(thenwhat):
    parser = f"--parser.model={FIXTURES}/v2/models/e1-e2-t2/parser"
    rows = thenwhat("events", "--text=She ran", "--text=He sat.", parser).rows
    assert [row["text"] for row in rows] == ["She ran", "He sat."]


@pytest.mark.parametrize(
    ("verb", "flag"),
    [(verb, flag) for verb, command in COMMANDS.items() for flag in flags_of(command)]
    + [("train", "training.epochs")],
)
def test_no_flag_drops_a_value(verb, flag):
    flags = flags_of(COMMANDS[verb])
    options = flags.get(flag, {})
    needed = [f"--{f}=m" for f in flags if f != flag and flags[f].get("required")]
    first, second = ("false", "true") if options.get("const") else ("0", "2")
    words = [verb, *needed, f"--{flag}={first}"]
    if options.get("nargs") in (1, "+"):
        assert len(parse([*words, f"--{flag}={second}"])[1][flag.replace("-", "_")]) == 2
        return
    assert parse([*words, words[-1]]) == parse(words)
    with pytest.raises(UserError, match=f"--{flag} takes one value"):
        parse([*words, f"--{flag}", second])


@pytest.mark.parametrize(("verb", "flag"), [("evaluate", "--model"), ("compare", "--models")])
def test_a_required_flag_cannot_be_empty(verb, flag):
    with pytest.raises(UserError, match=f"{flag} needs a value"):
        parse([verb, flag, ""])


def test_a_short_flag_must_agree_with_its_setting():
    agreed = parse(["train", "--parser=spacy", "--parser.name=spacy", "--language="])
    assert agreed[1] == {"settings": {"parser.name": "spacy"}}
    with pytest.raises(UserError, match=r"corpus\.language \(or --language\) takes one value"):
        parse(["train", "--language=de", "--corpus.language=en"])


def test_a_nested_setting_must_agree_with_its_dotted_form():
    settings = {"training.epochs": 3, "training": {"epochs": 3, "steps": None}}
    assert plain_settings(settings) == {"training.epochs": 3, "training.steps": None}
    with pytest.raises(UserError, match=r"training\.epochs as 4 and as 3"):
        plain_settings(settings | {"training.epochs": 4})
