import csv
import io
import json
import textwrap

import pytest
from xopen import xopen

from modeling.errors import UserError
from pipelines.data.documents import Document, Word
from pipelines.data.readers import corpus_files, files, plain_text, read_documents, treebanks

PROSE = (
    "The ferry left the harbour before dawn with Mr. Okoro at the wheel and a crate of hens "
    "on deck. Nobody on board had slept, and the cook, who came from Tromso, burnt the porridge "
    "twice before the island came into sight."
)
WIKITEXT = [
    *(" ", " = Kite = ", " ", " A kite is a well @-@ known <unk> of 1 @,@ 200 @.@ 5 g . ", " "),
    *(" = = Use = = ", " ", ' It didn \'t fly . " Pull " , she said . ', " = wins ; L = ", " "),
    *(" = Stub = ", " ", " = Oar = ", " ", " Oars row . "),
]
WIKITEXT_PASSAGES = [
    ("A kite is a well-known <unk> of 1,200.5 g .", 'It didn\'t fly . "Pull" , she said .'),
    (),
    ("Oars row .",),
]


@pytest.fixture
def read(tmp_path):
    def read(name, text, unit=None):
        with xopen(tmp_path / name, "wb", threads=0) as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        return list(read_documents(str(tmp_path / name), unit))

    return read


def passages(documents):
    return [document.passages for document in documents]


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def conllu(*lines):
    """Words are written as: ID, form, head and perhaps notes."""

    def expand(index, form, head, notes="_"):
        return "\t".join((index, form, "_", "X", "_", "_", head, "dep", "_", notes))

    return "\n".join(expand(*line.split()) if line[:1].isdigit() else line for line in lines)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_text_file_is_a_document_and_a_line_is_a_paragraph(read, end):
    text = f"\ufeffThe Ferry\n{PROSE}\n\n\nand so\ton\nThe end.".replace("\n", end)
    assert read("a.txt.gz", text) == [Document(("The Ferry", PROSE, "and so\ton", "The end."))]
    assert read("empty.txt", " \n") == [Document(())]


@pytest.mark.parametrize("width", [40, 60, 72, 100])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_wrapped_lines_are_joined(read, width, gap):
    wrapped = textwrap.fill(PROSE, width)
    assert passages(read("a.txt", gap.join(["Title", wrapped]))) == [("Title", PROSE)]
    assert passages(read("a.jsonl", json_lines({"text": f"{wrapped}\n\n{wrapped}"}))) == [
        (PROSE, PROSE)
    ]


@pytest.mark.parametrize(
    "lines", [("the hen sat down", "the dog ran off"), ("Hens sat.", "Dogs ran.", "Cats hid.")]
)
def test_short_lines_are_not_taken_for_wrapping(read, lines):
    assert passages(read("a.txt", "\n".join(lines))) == [lines]


@pytest.mark.parametrize(("gap", "sizes"), [("\n\n", [3, 3, 1]), ("\n", [5, 2])])
def test_a_long_file_is_cut_between_paragraphs(read, monkeypatch, gap, sizes):
    monkeypatch.setattr(plain_text, "PART_CHARACTERS", 2 * len(PROSE) + 1)
    assert passages(read("a.txt", gap.join([PROSE] * 7), "file")) == [
        (PROSE,) * size for size in sizes
    ]


TALES = [f"Ann had {count} cats. She fed them. They slept." for count in range(4)]


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("\n".join(TALES), "line"),
        ("\r\n".join(TALES), "line"),
        ("\n\n".join(TALES) + "\n\n", "line"),
        ("\n\n".join(tale.replace(". ", ".\n") for tale in TALES), "paragraph"),
    ],
)
def test_a_text_file_that_reads_two_ways_needs_the_flag(read, text, unit):
    with pytest.raises(UserError, match=f"--corpus.documents {unit} or --corpus.documents file"):
        read("a.txt", text)
    assert [" ".join(texts) for texts in passages(read("a.txt", text, unit))] == TALES
    assert len(read("a.txt", text, "file")) == 1


def test_end_of_text_marks_separate_documents(read):
    text = f"{TALES[0]}\n<|endoftext|>\n{TALES[1]}<|endoftext|>{TALES[2]}\n<|endoftext|>\n"
    assert passages(read("a.txt", text)) == [(tale,) for tale in TALES[:3]]


def test_a_folder_is_read_in_order_without_its_notes(tmp_path):
    (tmp_path / "AA").mkdir()
    for name in ("b.txt", "AA/wiki_00", "LICENSE-GUM.txt", "Makefile"):
        (tmp_path / name).write_text(f"In {name}.")
    assert corpus_files(str(tmp_path)) == [tmp_path / "AA/wiki_00", tmp_path / "b.txt"]
    assert passages(read_documents(str(tmp_path))) == [("In AA/wiki_00.",), ("In b.txt.",)]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "txt", "parquet", "xlsx"])
def test_a_text_column_gives_a_document_a_row(read, suffix):
    long = "Go on. " * (10 if suffix == "xlsx" else 200_000) + "Stop."
    rows = [["id", "Text"], [1, 'It cost 1,200; or "3,400".\nFine.'], [2, None], [3, long]]
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    binary, text = io.BytesIO(), io.StringIO()
    if suffix == "parquet":
        from pyarrow import Table, parquet

        parquet.write_table(Table.from_pylist(records), binary)
    elif suffix == "xlsx":
        from openpyxl import Workbook

        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(binary)
    elif suffix.startswith("json"):
        text.write(json_lines(*records))
    else:
        csv.writer(text, delimiter="," if suffix == "csv" else "\t").writerows(rows)
    found = passages(read(f"a.{suffix}", binary.getvalue() or text.getvalue()))
    assert found == [('It cost 1,200; or "3,400".', "Fine."), (), (long,)]


def test_stories_and_cloze_items_are_split_documents(read):
    item = {"context": ["Mia ran. Fast.", "She fell."], "endings": ["She flew.", "She cried."]}
    context = tuple(item["context"])
    assert read("b.jsonl", json_lines({**item, "label": 2})) == [
        Document((*context, "She cried."), True)
    ]
    story = ("Mia ran.", "She fell.", "It hurt.", "She rose.", "She won.")
    assert read("c.csv", "sentence1,sentence2\nMia ran.,She fell.") == [Document(story[:2], True)]
    assert read("d.txt", "\t".join(story)) == [Document(story, True)]
    line = json_lines({"context": story[:4], "ending": story[4]})
    assert read("e.txt", line) == [Document(story, True)]


def test_both_forms_of_wikiextractor_lose_the_title(read):
    articles = {"Salt &amp; Oil": "\n\nSalt &amp; oil mix.<br>Rarely\nSection::::Use.\n", "Ink": ""}
    blocks = "".join(
        f'<doc id="1" url="?curid=1" title="{title}">\n{title}{text}\n</doc>\n'
        for title, text in articles.items()
    )
    rows = [{"url": "wiki?curid=1", "title": t, "text": t + text} for t, text in articles.items()]
    expected = [("Salt & oil mix.", "Rarely"), ()]
    assert passages(read("wiki_00.bz2", blocks)) == expected
    assert passages(read("wiki_01", json_lines(*rows))) == expected


@pytest.mark.parametrize("name", ["wiki.valid.tokens", "wiki.valid.raw", "valid.txt"])
def test_wikitext(read, name):
    assert passages(read(name, "\n".join(WIKITEXT))) == WIKITEXT_PASSAGES


@pytest.mark.parametrize("start", [0, 3])
def test_wikitext_with_a_line_a_row_even_from_mid_article(read, start):
    from pyarrow import parquet, table

    lines = [f"{line}\n" if line.strip() else "" for line in WIKITEXT[start:]]
    parquet.write_table(table({"text": lines}), binary := io.BytesIO())
    assert passages(read("a.parquet", binary.getvalue())) == WIKITEXT_PASSAGES


def test_a_dump_gives_the_prose_of_its_articles(read):
    from xml.sax.saxutils import escape

    def page(namespace, *texts, extra=""):
        revisions = "".join(
            f"<revision><id>1</id><text>{escape(t)}</text></revision>" for t in texts
        )
        return f"<page><title>T</title><ns>{namespace}</ns><id>1</id>{extra}{revisions}</page>"

    markup = (
        "{{Infobox|a=b}}\n[[Datei:K|thumb|A [[red]] kite.]]\nA '''kite''' ({{IPA|k}}) rides\n"
        "the [[wind|air]]&nbsp;in [[park]]s.<ref>Lee, 1990.</ref><!-- check -->\n== Use ==\n"
        "{|\n| ''A cell.\n|}\n* An item.\nSee [http://example.org the club].\n"
        "[[Category:Toys]]\n[[fr:Cerf-volant]]"
    )
    pages = [
        page(0, "An old text.", markup),
        page(0, "#REDIRECT [[T]]", extra='<redirect title="T"/>'),
        page(1, "Talk about it."),
        page(0, "{{stub}}"),
    ]
    site = '<siteinfo><namespaces><namespace key="6">Datei</namespace></namespaces></siteinfo>'
    found = read("wiki1.xml-p1p9.bz2", f"<mediawiki>{site}{''.join(pages)}</mediawiki>")
    assert passages(found) == [("A kite rides the air in parks.", "See the club."), ()]


def test_conllu_keeps_the_syntactic_words(read):
    text = conllu(
        *("# newdoc id = a", "1-2 Don't _", "1 Do 3", "2 n't 3", "3 go 0 SpaceAfter=No"),
        *("3.1 away _", "4 . 3", "", "# newdoc", "", "# newdoc"),
        *("# text_en = Other", "# text = Hi = ho", "1 Hi 0"),
    )
    words = [("Do", 2), ("n't", 2), ("go", -1), (".", 2)]
    assert read("a.conllu", text) == [
        Document(("Don't go.",), True, (tuple(Word(w, "X", head, "dep") for w, head in words),)),
        Document((), True, ()),
        Document(("Hi = ho",), True, ((Word("Hi", "X", -1, "dep"),),)),
    ]


def test_conllu_forms_are_taken_literally(read):
    forms = ["_", "#", "New  York"]
    lines = [f"{n}\t{form}\t_\t_\t_\t_\t{n - 1}\t_\t_\t_" for n, form in enumerate(forms, 1)]
    (document,) = read("a.conllu", "\r\n".join(["\ufeff# newdoc one", "#", "# text =", *lines]))
    assert document.passages == (" ".join(forms),)
    assert document.trees == (tuple(Word(f, "_", n - 1, "_") for n, f in enumerate(forms)),)


def test_conllu_without_blank_lines_is_refused_at_the_limit(read, monkeypatch):
    monkeypatch.setattr(treebanks, "MAX_SENTENCE_LINES", 2)
    with pytest.raises(UserError, match="row 4: the sentence is over the limit of 2 lines"):
        read("a.conllu", conllu("1 a 0", "2 b 1", "", "1 a 0", "2 b 1", "3 c 1"))


def test_conllu_without_documents_is_running_text_only_if_the_user_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(treebanks, "PART_SENTENCES", 2)
    (path := tmp_path / "a.conllu").write_text(conllu(*["1 Hi 0", ""] * 3))
    assert passages(read_documents(str(path), "file")) == [("Hi", "Hi"), ("Hi",)]
    with pytest.raises(UserError, match="no '# newdoc'"):
        list(read_documents(str(path)))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.conllu", conllu("1 a 0", "2 b 3"), "row 2: the head is 3"),
        ("a.conllu", conllu("1 a 0", "2 b 3", "3 c 2"), "row 2: .*circle"),
        ("a.conllu", conllu("# text = a b", "1 a 0", "2 b 0"), "row 2: .*2 roots"),
        ("a.conllu", conllu("1 a 0", "1 b 0"), "row 2: .*blank line"),
        ("a.conllu", conllu("1 a _"), "row 1: .*head '_'"),
        ("a.conllu", conllu("1 a 0", "2 b -1"), "row 2: .*head '-1'"),
        ("a.conllu", conllu("1 a 0", "2 b one"), "row 2: .*'head'.*'one'"),
        ("a.conllu", conllu("1 a 0", "2x b 1"), "row 2: .*'2x' is not a valid ID"),
        ("a.conllu", conllu("1 a 0", "2 b 1") + "\t_", "row 2: .*line has 11"),
        ("a.conllu", conllu("1 a 0", "2 b 1")[:-2], "row 2: .*line has 9"),
        ("a.conllu", conllu("", "1-2 ab _"), "row 2: .*0 roots"),
        ("a.conllu", "1 a _ X _ _ 0 root _ _", "row 1: .*tabs"),
        ("a.jsonl", '{"text": "Hi."}\n{"body": "Hi."}', "row 2: .*named text"),
        ("a.jsonl", '{"text": "Hi."}\n{}', "row 2: .*named text"),
        ("a.jsonl", '{"text": [["Hi."]]}', "row 1: expected text"),
        ("a.jsonl", '{"text": "\\ud83d"}', "row 1: .*surrogate"),
        ("a.jsonl", "\n", "holds no documents"),
        ("a.csv", "", "holds no documents"),
        ("a.csv", "id,text\n1,Hi, you.", "row 2: the row has 3 cells"),
        ("a.txt", b"Hi.\ncaf\xe9", "row 2: .*not UTF-8"),
        ("wiki_00", '<doc id="1">\nHi.\n<doc id="2">\n</doc>', "row 1: .*never closed"),
        ("wiki_00", '<doc id="1">\n</doc>\nHi.', "row 3: .*outside"),
        ("a.xml", "<html></html>", "not a MediaWiki export"),
        ("a.xml", "<mediawiki><siteinfo/><page>", "cut short"),
    ],
)
def test_bad_input_names_its_place(read, name, text, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(name, text)


@pytest.mark.parametrize("text", ["<doc id=1>\nSo long.\nToo long.", "= A =\nSo long.\nToo long."])
def test_a_document_past_the_limit_is_refused(read, monkeypatch, text):
    monkeypatch.setattr(files, "MAX_DOCUMENT_CHARACTERS", 12)
    with pytest.raises(UserError, match="row 1: the document is over the limit of 12"):
        read("a.txt", text)
