"""Tokens -> dependency trees -> events."""

from pipelines.data.parsing.config import PARSERS, ParserConfig, load_parser
from pipelines.data.parsing.extraction import extract_events
from pipelines.data.parsing.parser import MAX_TOKENS, Parser

__all__ = ["MAX_TOKENS", "PARSERS", "Parser", "ParserConfig", "extract_events", "load_parser"]
