"""JSON arrays and XML -> one record at a time, in bounded memory."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import XMLPullParser

from xopen import xopen

from modeling.errors import UserError, require
from pipelines.data.readers.files import MAX_ROW_CHARACTERS, read_lines, reading, row_error

_CHUNK = 1 << 16
_SPACE = re.compile(r"\s*")


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Refuse a repeated key, of which a dict would keep the last in silence."""
    if len(content := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return content


DECODER = json.JSONDecoder(object_pairs_hook=_object)


def is_json_lines(path: Path, limit: int) -> bool:
    """Whether the file starts with an object that fills its line."""
    with closing(_JsonStream(path, limit)) as stream:
        if stream.peek() != "{":
            return False
    return next(filter(str.strip, read_lines(path, limit))).rstrip().endswith("}")


def read_json_values(path: Path, limit: int) -> Iterator[tuple[int, object]]:
    """Yield the numbered entries of a JSON array, or else the file's values one after another."""
    with closing(_JsonStream(path, limit)) as stream:
        is_array = stream.take("[")
        try:
            while stream.peek() not in ("", "]"):
                yield stream.number, stream.value()
                stream.number += 1
                if is_array and not stream.take(","):
                    break
            if (is_array and not stream.take("]")) or stream.peek():
                raise ValueError("the array is cut short, lacks a comma or has text after it")
        except (ValueError, RecursionError) as error:
            problem = f"not valid JSON ({getattr(error, 'msg', error)}); write one array of objects"
            raise row_error(path, stream.number, problem) from error


class _JsonStream:
    """A window on a file's text, which grows only until it holds one value."""

    def __init__(self, path: Path, limit: int) -> None:
        self.path, self.limit, self.text, self.start, self.number = path, limit, "", 0, 1
        with reading(path):
            self.file = io.TextIOWrapper(xopen(path, "rb", threads=0), encoding="utf-8-sig")

    def close(self) -> None:
        self.file.close()

    def peek(self) -> str:
        """Return the next character that is not a space, or nothing at the file's end."""
        while True:
            space = _SPACE.match(self.text, self.start)
            self.start = space.end() if space else self.start
            if self.start < len(self.text) or not self._grow():
                return self.text[self.start : self.start + 1]

    def take(self, mark: str) -> bool:
        is_next = self.peek() == mark
        self.start += is_next
        return is_next

    def value(self) -> object:
        while True:
            try:
                value, self.start = DECODER.raw_decode(self.text, self.start)
                return value
            except json.JSONDecodeError as error:
                if len(self.text) - self.start > self.limit:
                    cause = (
                        f"{error.msg}, or the row is over the limit of {self.limit:,} characters"
                    )
                    raise ValueError(cause) from error
                if not self._grow():
                    raise

    def _grow(self) -> bool:
        rest = self.text[self.start :]
        with reading(self.path):
            try:
                more = self.file.read(min(max(_CHUNK, len(rest)), self.limit + 1 - len(rest)))
            except UnicodeDecodeError as error:
                problem = "the text is not UTF-8; save the file again as UTF-8"
                raise UserError(f"{self.path}: {problem}") from error
        self.text, self.start = rest + more, 0
        return bool(more)


def read_xml_rows(path: Path) -> Iterator[tuple[int, list[str], tuple[str, ...]]]:
    """Yield each child of the root as a row, whose columns are its attributes and children."""
    parser: Any = XMLPullParser(["start", "end"])
    opened, number, size = [], 1, 0
    with reading(path), xopen(path, "rb", threads=0) as file:
        while chunk := file.read(_CHUNK):
            size += len(chunk)
            require(
                size <= MAX_ROW_CHARACTERS + _CHUNK,
                f"{path}, row {number}: the element is over the limit of "
                f"{MAX_ROW_CHARACTERS:,} bytes; give each record an element of its own",
            )
            parser.feed(chunk)
            for event, element in parser.read_events():
                if event == "start":
                    opened.append(element)
                    continue
                opened.pop()
                if len(opened) == 1:
                    children = [(child.tag, "".join(child.itertext())) for child in element]
                    cells = [*element.attrib.items(), *children]
                    yield number, [text for _, text in cells], tuple(name for name, _ in cells)
                    opened[0].remove(element)
                    number, size = number + 1, 0
        parser.close()
