"""Models of what happens next in a text. Importing this loads no slow library."""

from modeling.errors import UserError
from thenwhat.answers import Choice, Event, Events, Text
from thenwhat.model import Decoding, Model, load
from thenwhat.reproduction import Reproduced, reproduce
from thenwhat.training import Trained, train

__version__ = "0.1.0"

__all__ = [
    "Choice",
    "Decoding",
    "Event",
    "Events",
    "Model",
    "Reproduced",
    "Text",
    "Trained",
    "UserError",
    "load",
    "reproduce",
    "train",
]
