"""Reading a page as a browser would."""

import re
from html.parser import HTMLParser

FETCHING_OR_RUNNING = {"script", "link", "img", "image", "iframe", "object", "embed", "a"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.elements, self._pieces = html, [], []
        self.feed(html)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._pieces.append(data)

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]

    @property
    def is_inert(self):
        """It runs nothing, and refers only to its own parts."""
        pairs = [pair for _, attributes in self.elements for pair in attributes.items()]
        return not (
            FETCHING_OR_RUNNING & {tag for tag, _ in self.elements}
            or any(name.startswith("on") or name == "src" for name, _ in pairs)
            or any(name.endswith("href") and value[0] != "#" for name, value in pairs)
            or re.search(r"url\((?!#)", self.html)
            or "@import" in self.html
        )
