"""Credentials stay out of texts, and other accounts out of the cache."""

import stat

import pytest

from modeling.redaction import redact
from pipelines.cache import CachedTable, cache_root
from pipelines.runs.workspace import Workspace


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("to http://ann:pw@host:5000/api failed", "to http://host:5000/api failed"),
        ("https://token@host", "https://host"),
        ("postgresql+psycopg2://ann:p@s/s#@db/mlflow", "postgresql+psycopg2://db/mlflow"),
        ("mysql://db/x?user=ann&password=pw&ssl=1", "mysql://db/x?user=ann&password=***&ssl=1"),
        ("s3://KEY:se/cret@bucket/a", "s3://bucket/a"),
        ("url: /a?X-Amz-Signature=abc (Caused", "url: /a?X-Amz-Signature=*** (Caused"),
    ],
)
def test_credentials_are_removed(text, shown):
    assert redact(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "models:/story-cloze@champion",
        "abfss://container@account.dfs.core.windows.net/a",
        "sqlite:////home/ann@example.org/mlflow.db",
        "http://host:5000/models/a@b",
        "org/encoder@1234abcd",
    ],
)
def test_other_uris_stay_as_they_are(text):
    assert redact(text) == text


def test_the_stores_password_is_removed_whatever_it_holds(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "mysql://ann:two words@db/x")
    assert redact("cannot open mysql://ann:two words@db/x") == "cannot open mysql://db/x"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_folder(path):
    path.mkdir(parents=True)
    path.chmod(0o755)
    return path


def test_a_new_cache_is_private(empty_cache):
    CachedTable("tokens", "a").ensure(lambda: {"text": ["A secret."]})
    with Workspace("abc").in_use():
        folders = [empty_cache, *filter(lambda path: path.is_dir(), empty_cache.rglob("*"))]
    assert [mode(folder) for folder in folders] == [0o700] * 4


def test_an_old_cache_becomes_private_and_the_users_other_folders_stay(empty_cache):
    theirs = [open_folder(empty_cache / name) for name in ("", "runs", "runs/mine", "paper-v1")]
    ours = [open_folder(empty_cache / name) for name in ("tokens-v1", f"runs/{32 * 'a'}")]
    cache_root()
    assert {mode(folder) for folder in theirs} == {0o755}
    assert {mode(folder) for folder in ours} == {0o700}


def test_the_default_cache_becomes_private_as_a_whole(tmp_path, monkeypatch):
    monkeypatch.delenv("THENWHAT_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(open_folder(tmp_path / "all")))
    open_folder(tmp_path / "all" / "thenwhat")
    assert (mode(cache_root()), mode(tmp_path / "all")) == (0o700, 0o755)
