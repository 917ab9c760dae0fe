"""Column names -> a layout."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from modeling.errors import UserError, require
from pipelines.data.readers.layout import Columns, Layout

# Names in lower case, letters and digits only. `#` stands for a number.
_ROLES = {
    "sentence#": "context",
    "inputsentence#": "context",
    "context": "context",
    "randomfifthsentencequiz#": "endings",
    "sentencequiz#": "endings",
    "ending#": "endings",
    "endings": "endings",
    "ending": "endings",
    "text": "text",
    "answerrightending": "label",
    "label": "label",
    "inputstoryid": "id",
    "storyid": "id",
    "id": "id",
}
_UNUSED = re.compile(r"(story)?title|unnamed\d+|index(level\d+)?|")
_LIKE_LABEL = re.compile(r"label|answer|gold|correct|right|target|solution")
_LIKE_SENTENCE = re.compile(
    r"(s|sent|line|end|option|choice|candidate|quiz)\d+"
    r"|(fifth|last|final|right|wrong|true|correct)(sentence|ending)"
)
EXPECTED = "name the columns sentence1..N; or context with endings or ending; or text"


def normalise(name: object) -> str:
    return re.sub(r"[\W_]", "", "" if name is None else str(name).casefold())


def role_of(name: object) -> str | None:
    return _ROLES.get(_pattern(name))


def names_candidates(name: object) -> bool:
    """Whether the column holds endings to choose from, unlike a story's one `ending`."""
    return role_of(name) == "endings" and normalise(name) != "ending"


def layout_from_names(names: Sequence[str]) -> Layout:
    by_role: dict[str | None, list[int]] = {role: [] for role in (*_ROLES.values(), None)}
    for position, name in enumerate(names):
        by_role[role_of(name)].append(position)
    listed = ", ".join(f"{name!r:.40}" for name in names[:12])
    whole_text = not by_role["context"] and not by_role["endings"]
    context = by_role["text" if whole_text else "context"]
    require(bool(context), f"no column holds the story (found {listed}); {EXPECTED}")
    for position in by_role[None]:
        _refuse_near_miss(names[position], names, wants_label=not by_role["label"])
    require(len(by_role["label"]) <= 1, f"two columns hold a label (found {listed}); keep one")
    layout = Layout(
        context=_columns(names, context),
        endings=_columns(names, by_role["endings"]),
        label=next(iter(by_role["label"]), None),
        id=max(by_role["id"], key=lambda position: len(names[position]), default=None),
    )
    first = _pattern(names[context[0]])
    require(
        bool(by_role["endings"]) or first in ("sentence#", "text"),
        f"no column holds the endings (found {listed}); add endings, ending1..N or ending",
    )
    require(
        layout.is_cloze or not any("quiz" in _pattern(names[p]) for p in by_role["endings"]),
        f"only one column holds a candidate ending (found {listed}); add the others",
    )
    require(
        layout.is_cloze or layout.label is None,
        f"there is a label but no choice of endings (found {listed}); "
        "name them ending1..N, or remove the label column",
    )
    return layout


def ignored_names(names: Sequence[str], layout: Layout) -> list[str]:
    """Return the columns left unread, apart from titles and indexes, which nobody misses."""
    used = layout.columns
    return [n for p, n in enumerate(names) if p not in used and not _UNUSED.fullmatch(normalise(n))]


def _pattern(name: object) -> str:
    return re.sub(r"\d{1,6}$", "#", normalise(name))


def _number(name: str) -> int | None:
    digits = re.search(r"\d{1,6}", normalise(name))
    return int(digits[0]) if digits else None


def _columns(names: Sequence[str], positions: list[int]) -> Columns:
    numbers = [_number(names[position]) for position in positions]
    if numbers == [None]:
        return tuple(positions) if normalise(names[positions[0]]) == "ending" else positions[0]
    expected = range(1, len(positions) + 1)
    if set(numbers) != set(expected):
        raise UserError(
            f"the columns {', '.join(repr(names[position]) for position in positions)} repeat, "
            "clash or leave a gap; keep one column, or one set numbered from 1"
        )
    return tuple(positions[numbers.index(number)] for number in expected)


def _refuse_near_miss(name: str, names: Sequence[str], *, wants_label: bool) -> None:
    """Refuse a misspelt column: ignoring it would shorten every story, or lose the labels."""
    plain = normalise(name)
    if re.search("count|num|length|time|id$", plain):
        return
    close = get_close_matches(re.sub(r"\d+", "#", plain), _ROLES, n=1, cutoff=0.75)
    role = _ROLES[close[0]] if close else None
    remedy = "or, if it is to be ignored, remove it"
    if role in ("context", "endings") or _LIKE_SENTENCE.fullmatch(plain):
        # `sentence1_fr` beside `sentence1` is an extra, not a slip.
        if not any(role_of(other) and plain.startswith(normalise(other)) for other in names):
            raise UserError(
                f"the column {name!r} looks like part of the story, but its name is not known; "
                f"rename it to sentenceN or endingN {remedy}"
            )
    elif wants_label and (role == "label" or _LIKE_LABEL.match(plain)):
        raise UserError(f"the column {name!r} looks like the label; rename it to label {remedy}")
