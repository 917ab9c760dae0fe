"""The text of English Wikipedia's common inline templates. An export does not define them."""

import re
from collections.abc import Callable, Sequence

HOLE = "\ufffc"  # Stands for text that cannot be known. Unicode's object replacement character.

_NUMBER = re.compile(r"[-+\u2212]?[\d.,/+]+")
_RANGES = {"-": "\u2013", "\u2013": "\u2013", "x": " by ", "+/-": " \u00b1 "}
_RANGES |= {word: f" {word} " for word in ("to", "and", "or", "by")}
_UNITS = {"C": "\u00b0C", "F": "\u00b0F", "sqmi": "sq mi", "sqft": "sq ft", "cuft": "cu ft"}
_UNIT_CODE = re.compile(r"e\d|PD/|.*oilbbl|(?:US|imp)[a-z]")  # Not how a unit is written.
# Footnotes, editors' remarks and anchors, which are no part of the sentence.
_ASIDE = re.compile(
    r"sfn\w*|efn.*|refn|rp?|ref(?: label)?|#tag:ref|cn|fact|.* needed|.*[ -]inline|cite .*|citation"
    r"|clarify|dubious|vague|when|where|which|who|why|(?:by|according to) whom|dead link|sic|full"
    r"|(?:better|verify|unreliable) source\??|failed verification|update after|anchor|clear|-"
)


def _measure(arguments: Sequence[str]) -> str:
    """Write a measure as it is given, without its conversion: 40 m, 2 to 3 kg, 6 ft 4 in."""
    amount, unit, *rest = arguments
    if not _NUMBER.fullmatch(amount) or _UNIT_CODE.match(unit):
        return HOLE
    if joiner := _RANGES.get(unit.removesuffix("(-)")):
        return f"{amount}{joiner}{_measure(rest)}"
    text = f"{amount} {_UNITS.get(unit, unit)}"
    goes_on = len(rest) > 1 and _NUMBER.fullmatch(rest[0]) and rest[1].isalpha()
    return f"{text} {_measure(rest)}" if goes_on else text


def _fraction(parts: Sequence[str]) -> str:
    return f"1/{parts[0]}" if len(parts) < 2 else " ".join([*parts[:-2], "/".join(parts[-2:])])


# By name: a format of the unnamed arguments, or a function of them.
_TEMPLATES: dict[str, str | Callable[[Sequence[str]], str]] = {
    **dict.fromkeys(("convert", "cvt"), _measure),
    **dict.fromkeys(("frac", "sfrac", "fraction"), _fraction),
    **dict.fromkeys(("lang", "rtl-lang", "transl", "transliteration"), lambda parts: parts[-1]),
    **dict.fromkeys(("chem", "linktext"), "".join),
    **dict.fromkeys(("nowrap", "nobr", "small", "smaller", "big", "large", "sc", "em"), "{0}"),
    **dict.fromkeys(("smallcaps", "abbr", "var", "mvar", "math", "formatnum", "nihongo"), "{0}"),
    **dict.fromkeys(("nbsp", "spaces"), " "),
    **dict.fromkeys(("snd", "spnd", "spaced ndash"), " \u2013 "),
    **dict.fromkeys(("mdash", "mdashb"), "\u2014"),
    **dict.fromkeys(("circa", "c."), lambda parts: " ".join(["c.", *parts[:1]])),
    **{ship.lower(): f"{ship} {{0}}" for ship in ("USS", "HMS", "RMS", "SS")},
    "as of": "As of {0}",
    "us$": "US${0}",
    "ndash": "\u2013",
    "'": "'",
    "'s": "'s",
}


def template_text(name: str, arguments: Callable[[], tuple[list[str], dict[str, str]]]) -> str:
    """Return what a template shows, or `HOLE`. `arguments` gives the unnamed and the named ones."""
    name = " ".join(name.replace("_", " ").lower().split()).removeprefix("template:")
    if name.startswith("formatnum:"):
        return name.partition(":")[2].strip() or HOLE
    template = _TEMPLATES.get(name)
    if template is None:
        return "" if _ASIDE.fullmatch(name) else HOLE
    unnamed, named = arguments()
    try:
        text = template(unnamed) if callable(template) else template.format(*unnamed)
    except (IndexError, ValueError):  # An argument is missing.
        return HOLE
    return (text.lower() if name == "as of" and named.get("lc") else text) or HOLE
