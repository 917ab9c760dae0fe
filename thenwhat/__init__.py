"""Models of what happens next in a text."""

__version__ = "0.1.0"
