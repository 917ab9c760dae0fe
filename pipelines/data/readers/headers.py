"""Column names -> a layout, and the position of each role's columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, lru_cache

from modeling.errors import UserError, require
from pipelines.data.readers.known_layouts import BENCHMARKS, STANDARD, Layout
from pipelines.data.readers.options import NO_COLUMN, ROW_ORDER, ColumnsConfig

TEXT_ROLES = ("context", "text", "endings", "ending", "references", "stem", "after")
_REQUIRED = (*TEXT_ROLES, "asks_for", "marker")  # Of a benchmark, if it names them.
_ROLES = (*_REQUIRED, "label", "id", "position")
_UNUSED = re.compile(r"(story)?title|unnamed\d+|index(level\d+)?|")
_LIKE_LABEL = re.compile(r"label|answer|gold|correct|right|target|solution")
_LIKE_SENTENCE = re.compile(
    r"(s|sent|line|end|option|choice|candidate|quiz)\d+"
    r"|(fifth|last|final|right|wrong|true|correct)(sentence|ending)"
)
_SLIPS_OF = {
    **dict.fromkeys(("sentence#", "inputsentence#", "context", "ending#", "endings"), "story"),
    **dict.fromkeys(("ending", "randomfifthsentencequiz#", "sentencequiz#"), "story"),
    **dict.fromkeys(("label", "answerrightending"), "label"),
    **dict.fromkeys(("text", "storyid"), ""),
}
EXPECTED = "name the columns sentence1..N; or context with endings or ending; or text"
FLAGS = "or give their names as --columns.context and --columns.endings, or as --columns.text"


@dataclass(frozen=True)
class Header:
    """A table's column names, with its layout and the positions of each role that it has."""

    names: tuple[str, ...]
    layout: Layout
    roles: Mapping[str, tuple[int, ...]]
    flagged: frozenset[str]  # The roles that a flag found.
    in_series: frozenset[str]  # Those with a column for each sentence, and not one for all.

    @property
    def used(self) -> list[int]:
        return [column for columns in self.roles.values() for column in columns]

    @property
    def body(self) -> str:
        """The role that holds the story."""
        return "context" if "context" in self.roles else "text"

    @property
    def has_ending(self) -> bool:
        return not self.roles.keys().isdisjoint(("endings", "ending", "references"))

    @property
    def is_document(self) -> bool:
        return "text" in self.roles and not self.has_ending

    @property
    def is_long(self) -> bool:
        """Whether a row is one sentence of a document."""
        return "position" in self.roles

    @property
    def is_pairs(self) -> bool:
        """Whether a row is one candidate of an item."""
        return "ending" in self.roles and "label" in self.roles

    @property
    def is_benchmark(self) -> bool:
        return self.layout.label_base is not None

    @property
    def listed(self) -> str:
        return ", ".join(f"{name!r:.40}" for name in self.names[:12])


def normalise(name: object) -> str:
    return re.sub(r"[\W_]", "", "" if name is None else str(name).casefold())


@lru_cache(maxsize=64)
def match_header(names: tuple[str, ...], columns: ColumnsConfig) -> Header:
    """Match the names to a layout. A flag counts where the table has the columns that it names."""
    roles: dict[str, tuple[int, ...]] = {}
    series: set[str] = set()

    def claim(role: str, pattern: str) -> None:
        taken = {column for found in roles.values() for column in found}
        choice, found = _find(pattern, names, taken)
        if found and role not in roles:
            roles[role] = _in_order(choice, found, names)
            series.update([role] if "#" in choice or "," in choice else [])

    for role, pattern in columns.patterns.items():
        claim(role, pattern)
    flagged = frozenset(roles)
    benchmarks = BENCHMARKS.values() if flagged.isdisjoint(TEXT_ROLES) else ()
    layout = next((each for each in benchmarks if _has_columns(each, names)), STANDARD)
    for rivals in (("context", "text"), ("endings", "ending", "references")):
        for role in rivals:
            if roles.keys().isdisjoint(rivals) and columns.patterns.get(role) != NO_COLUMN:
                claim(role, getattr(layout, role))
    if "text" in roles:  # An article's references are no endings.
        roles.pop("references", None)
        series.discard("references")
    for role in ("stem", "after", "asks_for", "label", "id", "position"):
        if columns.patterns.get(role) != NO_COLUMN:
            claim(role, getattr(layout, role))
    header = Header(names, layout, roles, flagged, frozenset(series))
    if not (header.is_document and "id" in roles) and "position" not in flagged:
        roles.pop("position", None)
    elif columns.position == ROW_ORDER:
        roles.setdefault("position", ())
    require(
        not header.is_long or (header.is_document and "id" in roles),
        f"--columns.position orders the sentences of a document (found {header.listed}); "
        "also give --columns.text and --columns.id",
    )
    if columns.label == NO_COLUMN:
        return replace(header, layout=replace(layout, label="", labels_file=""))
    if "label" in flagged and columns.label_base is not None and header.is_benchmark:
        return replace(header, layout=replace(layout, label_base=columns.label_base))
    return header


def is_known(name: object, columns: ColumnsConfig) -> bool:
    """Whether some layout or flag has a column of this name."""
    return isinstance(name, str) and bool(_any_name(columns).fullmatch(normalise(name[:200])))


def require_body(header: Header) -> None:
    require(
        header.body in header.roles,
        f"no column holds the story (found {header.listed}); {EXPECTED}; {FLAGS}",
    )


def check_header(header: Header) -> None:
    """Refuse a table whose rows would be neither whole stories nor whole items."""
    require_body(header)
    roles, found = header.roles, f"(found {header.listed})"
    if header.is_benchmark:
        return
    for name in ignored_names(header):
        _refuse_near_miss(name, header)
    first = normalise(header.names[roles[header.body][0]])
    require(
        header.has_ending
        or header.is_document
        or ("context" in header.in_series and not first.startswith("input")),
        f"no column holds the endings {found}; add endings, ending1..N or ending, or name theirs "
        "with --columns.endings or --columns.ending",
    )
    require(
        "endings" not in header.in_series or len(roles["endings"]) > 1,
        f"only one column holds a candidate ending {found}; add the others",
    )
    require(
        "label" not in roles or "endings" in roles or header.is_pairs,
        f"there is a label but no choice of endings {found}; name them ending1..N or with "
        "--columns.endings. If the label marks one candidate 0 or 1, name that with "
        "--columns.ending; if every row is a true story, give --columns.label none",
    )


def ignored_names(header: Header) -> list[str]:
    """Return the columns left unread, apart from titles and indexes, which nobody misses."""
    used = set(header.used)
    unused = (name for column, name in enumerate(header.names) if column not in used)
    return [name for name in unused if not _UNUSED.fullmatch(normalise(name))]


@cache
def _regex(name: str) -> re.Pattern[str]:
    return re.compile(r"(\d{1,6})".join(map(normalise, name.split("#"))))


@cache
def _any_name(columns: ColumnsConfig) -> re.Pattern[str]:
    # XML has no header row, and its short names are more often a table's codes and ids.
    layouts = [STANDARD, *(each for name, each in BENCHMARKS.items() if "XML" not in name)]
    known = [getattr(layout, role) for layout in layouts for role in _ROLES]
    names = re.split("[|,]", "|".join([*known, *columns.patterns.values()]))
    return re.compile("|".join({_regex(name).pattern for name in names} - {"", NO_COLUMN}))


def _has_columns(layout: Layout, names: Sequence[str]) -> bool:
    return all(_find(wanted, names)[1] for role in _REQUIRED if (wanted := getattr(layout, role)))


def _find(
    pattern: str, names: Sequence[str], taken: Collection[int] = ()
) -> tuple[str, list[list[int]]]:
    """Return the first alternative that the table has, and the columns of each name in it."""
    free = {column: normalise(name) for column, name in enumerate(names) if column not in taken}
    for choice in filter(None, pattern.split("|")):
        regexes = map(_regex, choice.split(","))
        found = [[column for column in free if regex.fullmatch(free[column])] for regex in regexes]
        if all(found):
            return choice, found
    return "", []


def _in_order(choice: str, found: list[list[int]], names: Sequence[str]) -> tuple[int, ...]:
    ordered: list[int] = []
    for name, columns in zip(choice.split(","), found, strict=True):
        matches = (_regex(name).fullmatch(normalise(names[column])) for column in columns)
        numbers = [int(match[1]) if match and match.groups() else 1 for match in matches]
        start = min(1, *numbers)
        require(
            sorted(numbers) == list(range(start, start + len(numbers))),
            f"the columns {', '.join(repr(names[column]) for column in columns)} repeat, "
            "clash or leave a gap; keep one column, or one set numbered from 1",
        )
        ordered += [column for _, column in sorted(zip(numbers, columns, strict=True))]
    return tuple(ordered)


def _refuse_near_miss(name: str, header: Header) -> None:
    """Refuse a misspelt column: ignoring it would shorten every story, or lose the labels."""
    plain = normalise(name)
    if re.search("count|num|length|time|id$", plain):
        return
    close = get_close_matches(re.sub(r"\d+", "#", plain), _SLIPS_OF, n=1, cutoff=0.75)
    part = _SLIPS_OF[close[0]] if close else ""
    remedy = "or, if it is to be ignored, remove it"
    if part == "story" or _LIKE_SENTENCE.fullmatch(plain):
        # `sentence1_fr` beside `sentence1` is an extra, not a slip.
        is_extra = plain.startswith(tuple(normalise(header.names[c]) for c in header.used))
        if not is_extra and header.flagged.isdisjoint(TEXT_ROLES):
            raise UserError(
                f"the column {name!r} looks like part of the story, but would not be read; name "
                "the story's columns with --columns.context and --columns.endings, rename it to "
                f"sentenceN or endingN {remedy}"
            )
    elif "label" in header.roles:
        require(
            plain not in _SLIPS_OF or part != "label" or "label" in header.flagged,
            f"two columns hold a label (found {header.listed}); name one with --columns.label",
        )
    elif header.layout.label and (part == "label" or _LIKE_LABEL.match(plain)):
        raise UserError(
            f"the column {name!r} looks like the label; give --columns.label {name!r} or, if it "
            "is to be ignored, --columns.label none"
        )
