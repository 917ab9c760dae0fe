import os
from importlib.util import find_spec

import pytest

from tests.parsers import tiny_stanza
from thenwhat.cli import ENVIRONMENT

# Before MLflow is imported, and so that the developer's own store and runs stay out of reach.
os.environ.update(ENVIRONMENT)
for name in (
    "MLFLOW_TRACKING_URI",
    "MLFLOW_REGISTRY_URI",
    "MLFLOW_RUN_ID",
    "MLFLOW_EXPERIMENT_NAME",
):
    os.environ.pop(name, None)


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("THENWHAT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("THENWHAT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def stanza_folder(tmp_path_factory):
    return tiny_stanza(tmp_path_factory.mktemp("stanza"))


@pytest.fixture(scope="session")
def spacy_model():
    """A value for parser.model."""
    if folder := os.environ.get("THENWHAT_SPACY_MODEL"):
        return folder
    if find_spec("en_core_web_sm") is None:
        pytest.skip("en_core_web_sm is not installed, and THENWHAT_SPACY_MODEL names no folder")
    return "en_core_web_sm"
