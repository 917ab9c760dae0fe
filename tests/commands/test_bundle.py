"""Which encoders and parsers go into a model's folder, and that it then needs no other."""

import json
import shutil

import pytest

from pipelines.data.parsing import ParserConfig, load_parser, spacy_parser
from pipelines.embedding.embedder import Embedder
from pipelines.presets import load_preset
from pipelines.store.loading import load_ready
from pipelines.store.model_folder import load_model, save_model
from pipelines.store.registry import fetch_folder
from tests.parsers import TREEBANK
from tests.support import CPU, FIXTURES, SMALL_ENCODER, TINY

V2 = FIXTURES / "v2/models"
SENTENCES = [["Eva", "sent", "a", "letter", "."]]
EVENTS = ["--preset=next/e1-e2", "--model.hidden_size=8", "--model.embedding_size=4"]
BRIEF = ["--training.steps=2", "--decoding.max_tokens=4", "--json"]


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def stanza(tmp_path):
    return shutil.copytree(V2 / "e1-e2-t2/parser", tmp_path / "stanza")


def test_a_hub_encoder_is_packed_only_when_asked(tmp_path):
    model = load_ready(load_preset("cloze/cosine"), CPU, overrides={"encoder.name": SMALL_ENCODER})
    save_model(model, tmp_path / "named")
    assert not (tmp_path / "named/encoder-1").exists()
    save_model(load_model(tmp_path / "named", CPU), tmp_path, bundle=True)
    assert "encoder-1/model.safetensors" in files_in(tmp_path)


def test_init_from_a_bundle_needs_no_hub_and_gives_a_bundle(thenwhat, tmp_path, empty_cache):
    predictor = load_model(V2 / "recurrent", CPU)
    (encoder,) = predictor.family.embedder.encoders
    encoder.name, encoder.revision = "nobody/not-on-the-hub", "0" * 40
    save_model(predictor, tmp_path / "start", bundle=True)
    result = thenwhat("train", "--init-from", tmp_path / "start", *TINY[:2], "--json").json
    with fetch_folder(result["model_uri"]) as folder:
        assert load_model(folder, CPU).family.embedder.identity == Embedder([encoder]).identity
        assert (folder / "encoder-1/model.safetensors").is_file()


@pytest.mark.slow(reason="trains and registers a model of its own")
def test_a_parser_from_a_folder_goes_with_the_model(thenwhat, stanza):
    data = f"--data={FIXTURES}/v1/stories.jsonl"
    uri = thenwhat("train", *EVENTS, *BRIEF, data, f"--parser.model={stanza}").json["model_uri"]
    shutil.rmtree(stanza)
    command = ["predict", "--model", uri, "--context=Eva sent a letter."]
    outcome = thenwhat(*command)
    assert "events" in outcome.json
    assert "now reads those of" not in outcome.err
    assert "which is no folder" in thenwhat(*command, "--parser.model=another").refusal


@pytest.mark.slow(reason="trains and registers a model of its own")
def test_init_from_takes_the_packed_parser_and_resumes(thenwhat, stop_after_a_checkpoint):
    start = ["--init-from", V2 / "e1-e2-t2", f"--data={FIXTURES}/v1/stories.jsonl", *BRIEF]
    stopped = stop_after_a_checkpoint(*start, network="text")
    with fetch_folder(thenwhat("train", "--resume", stopped, "--json").json["model_uri"]) as folder:
        assert files_in(folder / "parser") == files_in(V2 / "e1-e2-t2/parser")


@pytest.mark.slow(reason="trains and registers a model of its own")
def test_stanzas_own_folder_is_packed_only_when_asked(thenwhat, stanza, monkeypatch):
    monkeypatch.setattr("stanza.resources.common.DEFAULT_MODEL_DIR", str(stanza))
    for bundle in (False, True):
        result = thenwhat("train", *EVENTS, *BRIEF, f"--data={TREEBANK}", f"--bundle={bundle}").json
        with fetch_folder(result["model_uri"]) as folder:
            assert (folder / "parser").exists() == bundle


def test_a_parser_that_cannot_be_bundled_is_refused_before_training(thenwhat):
    words = ["--preset=next/e1-e2first", f"--data={FIXTURES}/trees.conllu", "--parser=spacy"]
    refusal = thenwhat("train", *words, "--parser.model=absent", "--bundle").refusal
    assert "'absent' is neither installed" in refusal and "--resume" not in refusal


def test_only_what_stanza_reads_is_copied(stanza, tmp_path):
    """The folder is laid out as a downloaded one: more processors, languages and dependencies."""
    resources = json.loads((stanza / "resources.json").read_text())
    english = resources["en"]
    english["pos"]["tiny"]["dependencies"] = [{"model": "pretrain", "package": "words"}]
    for unused in ("tokenize", "ner"):
        english[unused], english["packages"]["default"][unused] = {"tiny": {}}, "tiny"
    (stanza / "resources.json").write_text(json.dumps(resources | {"de": english}))
    needed = files_in(stanza) | {"en/pretrain/words.pt"}
    for name in ("en/pretrain/words.pt", "en/tokenize/tiny.pt", "en/ner/tiny.pt", "de/pos/tiny.pt"):
        (stanza / name).parent.mkdir(parents=True)
        (stanza / name).touch()
    parser = load_parser(ParserConfig("stanza", str(stanza)), "en", CPU)
    parser.save(tmp_path / "copy")
    copy = load_parser(ParserConfig("stanza", str(tmp_path / "copy")), "en", CPU)
    assert files_in(tmp_path / "copy") == needed
    assert (copy.identity, copy.parse(SENTENCES)) == (parser.identity, parser.parse(SENTENCES))


@pytest.mark.slow(reason="loads spaCy's model twice")
def test_a_copy_of_spacys_model_parses_alike_and_forgets_words(spacy_model, tmp_path, monkeypatch):
    parser = load_parser(ParserConfig("spacy", spacy_model), "en", CPU)
    assert parser.is_only_here
    parser.save(tmp_path / "copy")
    copy = load_parser(ParserConfig("spacy", str(tmp_path / "copy")), "en", CPU)
    copy.parse([["Qwxyzzy", "ran", "."]])
    monkeypatch.setattr(
        spacy_parser, "MAX_REMEMBERED_STRINGS", len(copy._pipeline.vocab.strings) - 1
    )
    assert copy.identity == parser.identity
    shutil.rmtree(tmp_path / "copy")  # As the download of a loaded model goes.
    assert copy.parse(SENTENCES) == parser.parse(SENTENCES)
    assert "Qwxyzzy" not in copy._pipeline.vocab.strings
