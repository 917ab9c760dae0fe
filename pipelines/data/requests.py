"""Parsing and chunking the requests that a predictor gets."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from modeling.errors import UserError, require
from pipelines.data.readers.contexts import Context
from pipelines.data.readers.layout import as_sentences, cell_text, listed
from pipelines.data.readers.rows import is_blank
from pipelines.data.records import ClozeItem

if TYPE_CHECKING:
    from mlflow.types import Schema

CHUNK_ITEMS = 1024

Item = TypeVar("Item")


def chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Yield lists of `CHUNK_ITEMS` items: enough to batch well, while bounding memory."""
    remaining = iter(items)
    while chunk := list(islice(remaining, CHUNK_ITEMS)):
        yield chunk


def read_requests(
    requests: Iterable[Mapping[str, Any]], read: Callable[[Mapping[str, Any]], Item]
) -> Iterator[Item]:
    """Apply `read` to each request, adding the request's number to any `UserError`."""
    for number, request in enumerate(requests, 1):
        try:
            require(isinstance(request, Mapping), "give an object with named fields")
            item = read(request)
        except UserError as error:
            raise UserError(f"item {number}: {error}") from error
        yield item


def input_schema(*fields: str) -> "Schema":
    """Return an untyped MLflow schema: a typed column would cast null to the word "None"."""
    from mlflow.types import ColSpec, Schema
    from mlflow.types.schema import AnyType

    # MLflow drops a column that the schema lacks, and a model could then not refuse `endings`.
    names = dict.fromkeys([*fields, "endings"])
    return Schema([ColSpec(AnyType(), name, required=name in fields) for name in names])


def cloze_item_in(request: Mapping[str, Any]) -> ClozeItem:
    """Parse a request into a cloze item, by the rules for a row of a file."""
    context = as_sentences(_text_list(request, "context"))
    return ClozeItem(context, _text_list(request, "endings"), id=_request_id(request))


def context_in(request: Mapping[str, Any]) -> Context:
    """Parse a request into a context, refusing candidate endings."""
    endings = request.get("endings")
    require(
        not len(endings) if isinstance(endings, Sized) else is_blank(endings),
        "only a cloze model chooses among endings; leave out the endings",
    )
    return Context.of(_text_list(request, "context"), _request_id(request))


def join_keys(item: ClozeItem | Context) -> dict[str, Any]:
    """Return the fields that join a prediction to its input: `id`, `file` and `row`."""
    keys: dict[str, Any] = {} if item.id is None else {"id": item.id}
    if item.place:
        keys |= {"file": str(item.place.path), "row": item.place.number}
    return keys


def _text_list(request: Mapping[str, Any], field: str) -> tuple[str, ...]:
    """Return a field as strings. Unlike a spreadsheet's cells, numbers are refused."""
    value = listed(request.get(field))
    if field == "context" and isinstance(value, str):
        value = [value]
    if not isinstance(value, list | tuple):
        raise UserError(f"{field} is {_describe(value)}; give a list of sentences")
    for number, text in enumerate(value, 1):
        if not isinstance(text, str):
            raise UserError(f"entry {number} of {field} is {_describe(text)}; give a string")
    return tuple(map(cell_text, value))


def _describe(value: object) -> str:
    if isinstance(value, str):
        return "one string"
    is_absent = isinstance(value, float | None) and is_blank(value)
    return "null or missing" if is_absent else f"{value!r:.60}"


def _request_id(request: Mapping[str, Any]) -> str | None:
    return cell_text(request.get("id")) or None
