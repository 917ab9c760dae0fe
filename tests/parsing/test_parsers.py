import json
import shutil
from pathlib import Path

import pytest
import torch

from modeling.errors import UserError
from modeling.text.events import Event
from pipelines.data.parsing import MAX_TOKENS, ParserConfig, extract_events, load_parser


def load(name, model=None, language="en"):
    return load_parser(ParserConfig(name, model and str(model)), language, torch.device("cpu"))


@pytest.fixture(scope="module")
def stanza(stanza_folder):
    return load("stanza", stanza_folder)


@pytest.fixture(scope="module")
def spacy(spacy_model):
    return load("spacy", spacy_model)


@pytest.fixture(params=["stanza", "spacy"])
def parser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    """Stands in for the network: Stanza gets the files put here, by the ends of their URLs."""
    files = {}

    def download(url, path, *_, **__):
        for ending, file in files.items():
            if url.endswith(ending):
                return shutil.copy(file, path)
        raise ConnectionError("no route to host")

    monkeypatch.setattr("stanza.resources.common.download_file", download)
    return files


def test_parsers_give_the_events_of_gold_trees(parser, gold):
    trees = parser.parse([[word.form for word in tree] for tree in gold.values()])
    differing = {
        text
        for text, tree in zip(gold, trees, strict=True)
        if extract_events(tree) != extract_events(gold[text])
    }
    assert len(gold) == 35
    assert differing - {"Tom ordered tea and Anna coffee."} == set()  # spaCy knows no gapping.


def test_one_tree_a_sentence_and_one_word_a_token(parser):
    two_sentences = ["He", "left", ".", "She", "stayed", "."]
    odd = ["", " ", "New York", "a|b=c", "_", "\U0001f600", "x" * 2000]
    long = ["She", "left", "and"] * MAX_TOKENS + ["."]
    sentences = [[], two_sentences, [], odd, long, ("Close", "the", "door", "."), []]
    trees = parser.parse(sentences)
    assert [[word.form for word in tree] for tree in trees] == [list(s) for s in sentences]
    for tree in filter(None, trees):
        assert [word.relation for word in tree if word.head < 0] == ["root"]
        reached = [-1]
        for head in reached:
            reached += [place for place, word in enumerate(tree) if word.head == head]
        assert len(reached) == len(tree) + 1
    assert extract_events(trees[5]) == [Event("Close", None, "door")]


def test_a_long_sentence_reaches_the_library_in_pieces(stanza, monkeypatch):
    lengths, parse_pieces = [], stanza.parse_pieces
    monkeypatch.setattr(
        stanza, "parse_pieces", lambda p: lengths.extend(map(len, p)) or parse_pieces(p)
    )
    stanza.parse([["a"] * (MAX_TOKENS + 1)])
    assert lengths == [MAX_TOKENS, 1]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("He left in order to study law .", Event("study", "He", "law")),
        ("He worked prior to the war .", Event("worked", "He", None, (("war", "prior"),))),
        ("The film is based on a novel .", Event("based", "film", None, (("novel", "on"),))),
        ("He said that she is happy .", Event("is", "she", "happy")),
        ("They made him happy .", Event("made", "They", "him")),
    ],
)
def test_phrases_that_spacy_builds_unlike_ud(spacy, text, last):
    assert extract_events(spacy.parse([text.split()])[0])[-1] == last


@pytest.mark.parametrize("name", ["stanza", "spacy"])
def test_nothing_is_loaded_until_there_is_a_word(name):
    assert load(name, "/no/such/model").parse([[], []]) == [(), ()]


@pytest.mark.parametrize(
    ("name", "weights"), [("stanza", "en/depparse/tiny.pt"), ("spacy", "parser/model")]
)
def test_identity_follows_the_weights_and_not_the_path(name, weights, request, tmp_path):
    parser = request.getfixturevalue(name)
    copy = shutil.copytree(parser._folder, tmp_path / "copy", copy_function=shutil.copyfile)
    assert load(name, copy).identity == parser.identity
    (copy / weights).write_bytes(b"other weights")
    assert load(name, copy).identity != parser.identity  # Which could not be loaded.
    with pytest.raises(UserError, match="load"):
        load(name, copy).parse([["Go"]])


def test_stanza_downloads_once_and_then_works_offline(stanza, stanza_folder, downloads, tmp_path):
    resources = json.loads((stanza_folder / "resources.json").read_text())
    index = tmp_path / "index.json"
    index.write_text(json.dumps(resources | {"url": "http://127.0.0.1/{lang}/{filename}"}))
    downloads[".json"] = index
    downloads.update({f"{f.parent.name}/{f.name}": f for f in stanza_folder.glob("en/*/*.pt")})
    (folder := tmp_path / "models").mkdir()
    assert load("stanza", folder).identity == stanza.identity
    downloads.clear()
    assert load("stanza", folder).parse([["Go"]]) == stanza.parse([["Go"]])


def test_stanza_says_what_to_do_without_models_or_network(tmp_path, monkeypatch):
    monkeypatch.setattr("stanza.resources.common.DEFAULT_MODEL_DIR", str(tmp_path / "stanza"))
    for use in (lambda parser: parser.identity, lambda parser: parser.parse([["Go"]])):
        with pytest.raises(UserError, match=r"no route to host.*stanza\.download.*--parser spacy"):
            use(load("stanza"))


@pytest.mark.parametrize(
    ("name", "model", "language", "message"),
    [
        ("corenlp", None, "en", r"parser\.name is 'corenlp'; use one of stanza, spacy"),
        ("spacy", "", "en", r"parser\.model is empty"),
        ("stanza", "en_core_web_sm", "en", "no folder.*--parser spacy"),
        ("spacy", "en_absent_sm", "en", "python -m spacy download en_absent_sm"),
        ("spacy", Path("/no/such/model"), "en", "python -m spacy download en_core_web_sm"),
        ("spacy", None, "fr", "no default spaCy model for 'fr'"),
    ],
)
def test_mistakes_are_explained(name, model, language, message):
    with pytest.raises(UserError, match=message):
        _ = load(name, model, language).identity


def test_a_spacy_model_needs_the_language_and_a_parser(tmp_path):
    from spacy import blank

    blank("en").to_disk(tmp_path)
    with pytest.raises(UserError, match="is for 'en' and the text is 'fr'"):
        load("spacy", tmp_path, "fr").parse([["Va"]])
    with pytest.raises(UserError, match="has no parser"):
        load("spacy", tmp_path).parse([["Go"]])
