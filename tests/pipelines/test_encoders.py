import shutil

import pytest
import torch

from modeling.encoders import pretrained
from modeling.encoders.pretrained import EncoderConfig, PretrainedEncoder
from modeling.errors import UserError
from pipelines.embedding.embedder import Embedder
from tests.support import CPU, FIXTURES, SMALL_ENCODER

SENTENCES = ["The cake was burnt after a very long hour.", "NA", "Mia ran.", "It was so hot."]
PLAIN_ENCODER = FIXTURES / "v1" / "encoder"


def test_vectors_equal_those_of_sentence_transformers(monkeypatch):
    from sentence_transformers import SentenceTransformer

    monkeypatch.setitem(pretrained.BATCH_TOKENS, "cpu", 16)
    expected = SentenceTransformer(SMALL_ENCODER, device="cpu").encode(SENTENCES)
    vectors = PretrainedEncoder.find(SMALL_ENCODER, CPU).encode(SENTENCES)
    torch.testing.assert_close(vectors, torch.from_numpy(expected))


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.slow(reason="runs a real encoder on two threads")
def test_two_teams_of_threads_give_the_vectors_of_one(monkeypatch, int8):
    monkeypatch.setitem(pretrained.BATCH_TOKENS, "cpu", 32)
    (encoder,) = Embedder.find(EncoderConfig(SMALL_ENCODER, int8), CPU).encoders
    sentences = [f"{text} {number}" for text in SENTENCES for number in range(20)]
    before, vectors = torch.get_num_threads(), []
    try:
        for threads in (2, 1):
            torch.set_num_threads(threads)
            vectors.append(encoder.encode(sentences))
    finally:
        torch.set_num_threads(before)
    torch.testing.assert_close(*vectors)


def test_a_plain_hugging_face_encoder_is_mean_pooled():
    from transformers import AutoModel, AutoTokenizer

    tokens = AutoTokenizer.from_pretrained(PLAIN_ENCODER)(SENTENCES[2], return_tensors="pt")
    expected = AutoModel.from_pretrained(PLAIN_ENCODER)(**tokens).last_hidden_state[0].mean(0)
    vectors = PretrainedEncoder.find(str(PLAIN_ENCODER), CPU).encode(SENTENCES)
    torch.testing.assert_close(vectors[2], expected)


def test_several_encoders_are_concatenated_and_cached_apart(empty_cache):
    both = Embedder.find(EncoderConfig((SMALL_ENCODER, str(PLAIN_ENCODER))), CPU)
    assert both.fill_cache(SENTENCES) == 8
    assert Embedder.find(EncoderConfig(SMALL_ENCODER), CPU).fill_cache(SENTENCES) == 0
    parts = [encoder.encode(SENTENCES) for encoder in both.encoders]
    torch.testing.assert_close(both.vectors(SENTENCES), torch.cat(parts, 1))


def test_int8_vectors_are_close_and_cached_apart(empty_cache, tmp_path):
    exact, quick = (Embedder.find(EncoderConfig(SMALL_ENCODER, on), CPU) for on in (False, True))
    assert exact.fill_cache(SENTENCES) == quick.fill_cache(SENTENCES) == 4
    cosines = (exact.vectors(SENTENCES) * quick.vectors(SENTENCES)).sum(1)
    assert cosines.min() > 0.98 and cosines.max() < 0.99999

    # A bundle holds the weights as they came, so that int8 can be turned off again.
    entries = quick.save(tmp_path, self_contained=True, bundle=True)
    bundled = Embedder.load(tmp_path, entries, CPU, use_cache=False)
    torch.testing.assert_close(bundled.vectors(SENTENCES), exact.vectors(SENTENCES))


def test_a_hub_encoder_is_one_revision_however_it_is_named():
    found = PretrainedEncoder.find(SMALL_ENCODER, CPU)
    assert len(found.revision) == 40
    for name in ("all-MiniLM-L6-v2", found.pinned_name):
        assert PretrainedEncoder.find(name, CPU).identity == found.identity


def test_a_folder_is_known_by_its_content(tmp_path):
    folder = shutil.copytree(PLAIN_ENCODER, tmp_path / "copy")
    before = PretrainedEncoder.find(str(folder), CPU)
    assert before.identity == PretrainedEncoder.find(str(PLAIN_ENCODER), CPU).identity
    (folder / "config.json").write_text((folder / "config.json").read_text() + " ")
    assert PretrainedEncoder.find(str(folder), CPU).identity != before.identity
    with pytest.raises(UserError, match="has changed"):
        before.encode(SENTENCES)


def test_a_sentence_beyond_the_encoders_reach_is_reported(monkeypatch):
    warnings = []
    monkeypatch.setattr(pretrained.log, "warning", lambda text, *values: warnings.append(values))
    PretrainedEncoder.find(str(PLAIN_ENCODER), CPU).encode(["Mia ran.", "a " * 200])
    assert warnings == [(str(PLAIN_ENCODER), 64, 1)]


def test_what_is_no_encoder_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds no encoder"):
        PretrainedEncoder.find(str(tmp_path), CPU)
    with pytest.raises(UserError, match="is not a folder"):
        PretrainedEncoder.find(str(tmp_path / "absent"), CPU)
