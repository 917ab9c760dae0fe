"""Reading a page as a browser would."""

from html.parser import HTMLParser

FETCHING_OR_RUNNING = {"script", "link", "img", "image", "iframe", "object", "embed", "use", "a"}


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
        names = {name for _, attributes in self.elements for name in attributes}
        return not (
            FETCHING_OR_RUNNING & {tag for tag, _ in self.elements}
            or any(name.startswith("on") or name in ("src", "href") for name in names)
            or "url(" in self.html
            or "@import" in self.html
        )
