"""A served model's `model_config`: where it runs, and how much one request may ask of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from modeling.errors import require


@dataclass(frozen=True)
class ServingConfig:
    """A server's device, and its limits on a request, which it cannot cut off once begun."""

    serve_on: str = "auto"  # MLflow logs these as parameters, and `mlflow run` has taken `device`.
    max_rows: int = 256
    max_texts: int = 4096
    max_characters: int = 200_000  # The largest cloze item fits.
    max_output_tokens: int = 32_000

    def admit(self, requests: Sequence[Mapping[str, Any]], tokens_a_row: int) -> None:
        cells = [cell for request in requests for cell in request.values()]
        texts = [text for cell in cells for text in (cell if isinstance(cell, list) else [cell])]
        characters = sum(len(text) for text in texts if isinstance(text, str))
        self._bound("max_rows", len(requests), "rows", "fewer rows")
        self._bound("max_texts", len(texts), "sentences and endings", "fewer rows")
        self._bound("max_characters", characters, "characters", "fewer rows or shorter texts")
        self._bound(
            "max_output_tokens",
            len(requests) * tokens_a_row,
            "tokens to decode",
            "fewer rows, or a lower max_tokens, beam_size or n_best",
        )

    def _bound(self, key: str, count: int, unit: str, remedy: str) -> None:
        limit = getattr(self, key)
        require(
            count <= limit,
            f"the request has {count:,} {unit}, over the limit of {limit:,} ({key}); send {remedy}",
        )
