"""The choice of a parser."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from modeling.errors import require, require_choice
from pipelines.data.parsing.parser import Parser
from pipelines.data.parsing.spacy_parser import SpacyParser
from pipelines.data.parsing.stanza_parser import StanzaParser

if TYPE_CHECKING:
    import torch

PARSERS: dict[str, type[Parser]] = {"stanza": StanzaParser, "spacy": SpacyParser}


@dataclass(frozen=True)
class ParserConfig:
    name: str = "stanza"
    model: str | None = None  # A Stanza resources folder; a spaCy package name or folder.

    def __post_init__(self) -> None:
        require_choice("parser.name", self.name, PARSERS)
        require(self.model != "", "parser.model is empty; name a model, or leave the setting out")


def load_parser(config: ParserConfig, language: str, device: "torch.device") -> Parser:
    """Create a parser, whose models load when the first sentence is parsed."""
    return PARSERS[config.name](config.model, language, str(device))
