"""Markdown, Project Gutenberg books, separated stories and MediaWiki's templates and limits."""

import logging
import tracemalloc
from xml.sax.saxutils import escape

import pytest

from modeling.errors import UserError
from pipelines.data.readers import markdown, mediawiki, read_documents, read_records
from pipelines.data.readers.wiki_markup import is_tangled


@pytest.fixture
def read(tmp_path, caplog, monkeypatch):
    # A command that ran earlier has taken the package's messages for itself.
    monkeypatch.setattr(logging.getLogger("pipelines"), "propagate", True)
    caplog.set_level(logging.INFO, "pipelines")

    def passages(name, text, unit=None):
        (path := tmp_path / name).write_bytes(text.encode())
        return [document.passages for document in read_documents(str(path), unit)]

    return passages


def export(*markups, title="T", namespace="<ns>0</ns>"):
    pages = (
        f"<page><title>{title}</title>{namespace}<revision><text>{escape(markup)}</text></revision>"
        "</page>"
        for markup in markups
    )
    return f"<mediawiki>{''.join(pages)}</mediawiki>"


RECIPE = """---
title: Tea

tags: [hot]
---
Tea
===

Tea is *easy* to [make](http://example.org).[^1] Use
the `big` pot &amp; a <b>lid</b>. ![A pot.](pot.png)

- two cups
- [x] Warm the pot.

1. Boil the water
2. Pour it.

> It was good.

    brew --now

| A | B |
|---|---|
| A cell. | Another. |

<!-- A remark. -->

[^1]: So they say.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markdown_gives_its_prose_and_counts_the_rest(read, caplog, newline):
    first = "Tea is easy to make. Use the big pot & a lid."
    assert read("a.md", RECIPE.replace("\n", newline)) == [
        (first, "Warm the pot.", "Boil the water", "Pour it.", "It was good.")
    ]
    assert "headings (1), bullets that are not sentences (1), code blocks (1), tab" in caplog.text


def test_markdown_takes_the_unit_of_a_document(read):
    assert read("a.markdown", "One\nline.\n\nTwo.", "paragraph") == [("One line.",), ("Two.",)]


@pytest.mark.parametrize(("limit", "value"), [("MAX_CHARACTERS", 20), ("MAX_LINES", 2)])
def test_markdown_past_a_limit_is_refused(read, monkeypatch, limit, value):
    monkeypatch.setattr(markdown, limit, value)
    with pytest.raises(UserError, match="has more; split it"):
        read("a.md", "It rained.\n" * 3)


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("*** START OF THE PROJECT GUTENBERG EBOOK A ***", "*** END OF THE PROJECT GUTENBERG ***"),
        (
            "***START OF THIS PROJECT GUTENBERG EBOOK A LONG\nTITLE***\n\nProduced by Al\nand Bo",
            "End of Project Gutenberg's A, by Cy\n\n***END OF THIS PROJECT GUTENBERG EBOOK A***",
        ),
        ("*END*THE SMALL PRINT! FOR ETEXTS*END*", "End of the Project Gutenberg Etext of A"),
    ],
)
def test_each_book_of_a_file_loses_its_header_and_licence(read, caplog, start, end):
    book = f"It is free. Use it.\n\n{start}\n\nIt froze. We slid.\n\nIt hurt. We left.\n\n{end}\n"
    found = read("a.txt", f"{book}\nGive. Now.\n" * 2)
    assert found == [("It froze. We slid.", "It hurt. We left.")] * 2
    assert "lines of Project Gutenberg's header" in caplog.text


def test_a_book_without_its_header_still_loses_its_licence(read):
    text = "It froze.\n*** END OF THE PROJECT GUTENBERG EBOOK A ***\nGive.\n"
    assert read("a.txt", text) == [("It froze.",)]


@pytest.mark.parametrize("unit", [None, "file", "paragraph", "line"])
def test_the_end_of_text_mark_ends_a_document_whatever_the_unit(read, unit):
    text = "One.\n<|endoftext|>\n\nTwo.<|endoftext|>Three.\n<|endoftext|>\n"
    assert read("a.txt", text, unit) == [("One.",), ("Two.",), ("Three.",)]


def test_the_mark_counts_past_the_first_lines_and_is_no_text_in_a_cell(read):
    assert read("a.txt", "One.\n" * 1001 + "<|endoftext|>\nTwo.")[1:] == [("Two.",)]
    assert read("a.jsonl", '{"text": "One.<|endoftext|>"}') == [("One.",)]


def test_separated_stories_may_span_lines(tmp_path):
    text = "Al ran.\n\nHe fell. It hurt.\n<|endoftext|>\n\nBo sat. She read.<|endoftext|>\n"
    (path := tmp_path / "a.txt").write_text(text)
    assert [(story.place.number, story.sentences) for story in read_records(str(path))] == [
        (1, ("Al ran.", "He fell.", "It hurt.")),
        (6, ("Bo sat.", "She read.")),
    ]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("It is {{convert|12|km|0|abbr=on}} off.", "It is 12 km off."),
        ("It is {{cvt|2|to|3|C|F}} or {{Convert|6|ft|4|in|m}}.", "It is 2 to 3 °C or 6 ft 4 in."),
        ("Say {{lang|de|''[[Hund|Hunde]]''}} {{nowrap|1={{frac|1|2}} as}}.", "Say Hunde 1/2 as."),
        ("{{As of|2008}}, {{formatnum:12}} stood{{sfn|Li}} here.", "As of 2008, 12 stood here."),
        ("{{Box}}Al ({{IPA|al}}; born 1950) ran.{{odd}} He won.", "Al (born 1950) ran. He won."),
        ("{{Box}}\nIt rose.\n[[Kategorie:Berg]]", "It rose."),
    ],
)
def test_common_templates_keep_their_text(read, caplog, markup, text):
    assert read("a.xml", export(markup)) == [(text,)]
    assert "left out" not in caplog.text


def test_a_sentence_with_a_hole_is_dropped_and_counted(read, caplog):
    markup = "It rose. It cost {{price|5}}. {{ship|A}} sank. So <math>x</math> grew. It fell."
    assert read("a.xml", export(markup, "It is {{convert|5}}.")) == [("It rose. It fell.",), ()]
    assert "leave a hole in (4)" in caplog.text


def test_a_title_gives_the_namespace_where_an_export_does_not(read):
    assert read("a.xml", export("It rose.", title="Dune: II", namespace="")) == [("It rose.",)]
    with pytest.raises(UserError, match="holds no documents"):
        read("a.xml", export("It rose.", title="Talk:Dune", namespace=""))


def test_a_huge_page_is_refused_before_it_is_held(tmp_path, monkeypatch):
    monkeypatch.setattr(mediawiki, "MAX_REVISION_BYTES", 200_000)
    (path := tmp_path / "a.xml").write_text(export("word " * 2_000_000))
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match="the page 'T' is over the limit of 200,000 bytes"):
            list(read_documents(str(path)))
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "mark",
    [
        "{{a|[[b|",
        "{{a|[[b|}}]]",
        "<i>",
        "<br ",
        '<b c="/>',
        "[mailto:a ",
        "{{a|<!--}}-->",
        "{{a|[//b }}]",
    ],
)
def test_marks_left_open_by_the_thousand_are_found_without_parsing(mark):
    assert is_tangled(mark * 3000)


def test_a_link_is_not_closed_by_the_brackets_of_one_inside_it():
    assert is_tangled("[[a|[//b ]]" * 3000)
    assert not is_tangled("[[a|[//b c]]]" * 3000)


def test_a_tangled_page_is_named_and_the_others_are_read(read, caplog):
    sound = "It rose.<ref name='a'/><br>{{cn|[[b]]}}<ref><math>{{a}</math></ref> " * 1000
    (found,) = read("a.xml", export("{{a|[[b|" * 3000, sound))
    assert found == (" ".join(["It rose."] * 1000),)
    assert "left out the page 'T'" in caplog.text
