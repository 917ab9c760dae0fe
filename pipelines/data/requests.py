"""What is put to a predictor: requests read one by one, and handed on in chunks."""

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
    """Large enough to batch well, and all that is ever in memory."""
    remaining = iter(items)
    while chunk := list(islice(remaining, CHUNK_ITEMS)):
        yield chunk


def read_requests(
    requests: Iterable[Mapping[str, Any]], read: Callable[[Mapping[str, Any]], Item]
) -> Iterator[Item]:
    """A refusal says which request it is about."""
    for number, request in enumerate(requests, 1):
        try:
            require(isinstance(request, Mapping), "give an object with named fields")
            item = read(request)
        except UserError as error:
            raise UserError(f"item {number}: {error}") from error
        yield item


def input_schema(*fields: str) -> "Schema":
    """Untyped, because MLflow casts to a typed column: a null would arrive as the word "None"."""
    from mlflow.types import ColSpec, Schema
    from mlflow.types.schema import AnyType

    # MLflow drops a column that the schema lacks, and a model could then not refuse `endings`.
    names = dict.fromkeys([*fields, "endings"])
    return Schema([ColSpec(AnyType(), name, required=name in fields) for name in names])


def cloze_item_in(request: Mapping[str, Any]) -> ClozeItem:
    """The item that a request asks about, read as a row of a file is."""
    context = as_sentences(_texts_in(request, "context"))
    return ClozeItem(context, _texts_in(request, "endings"), id=_id_in(request))


def context_in(request: Mapping[str, Any]) -> Context:
    """The text of a request to a model that does not choose."""
    endings = request.get("endings")
    require(
        not len(endings) if isinstance(endings, Sized) else is_blank(endings),
        "only a cloze model chooses among endings; leave out the endings",
    )
    return Context.of(_texts_in(request, "context"), _id_in(request))


def join_keys(question: ClozeItem | Context) -> dict[str, Any]:
    """The fields that tie an answer to its question: its `id`, and its `file` and `row`."""
    keys: dict[str, Any] = {} if question.id is None else {"id": question.id}
    if question.place:
        keys |= {"file": str(question.place.path), "row": question.place.number}
    return keys


def _texts_in(request: Mapping[str, Any], field: str) -> tuple[str, ...]:
    """A list of strings. Unlike a spreadsheet, a caller has no reason to send a number for one."""
    value = listed(request.get(field))
    if field == "context" and isinstance(value, str):
        value = [value]
    if not isinstance(value, list | tuple):
        raise UserError(f"{field} is {_described(value)}; give a list of sentences")
    for number, text in enumerate(value, 1):
        if not isinstance(text, str):
            raise UserError(f"entry {number} of {field} is {_described(text)}; give a string")
    return tuple(map(cell_text, value))


def _described(value: object) -> str:
    if isinstance(value, str):
        return "one string"
    is_absent = isinstance(value, float | None) and is_blank(value)
    return "null or missing" if is_absent else f"{value!r:.60}"


def _id_in(request: Mapping[str, Any]) -> str | None:
    return cell_text(request.get("id")) or None
