import io
import json
import re
import shutil
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest

from pipelines import tracking
from pipelines.runs.progress import MetricJournal
from tests.support import QUICK, overridden
from thenwhat.cli import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        (result,) = self.rows
        return result

    @property
    def refusal(self):
        assert self.code == 2, self.err
        assert self.err.count("thenwhat: error:") == 1
        return self.err


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """A real MLflow store, in the folder that the commands run in."""
    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        patch.chdir(folder)
        yield tracking.connect()
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def thenwhat(store):
    """Runs a command in this process, which saves importing the libraries each time."""

    def run(*words):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            code = main(overridden(words))
        return Outcome(code, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope="session")
def trained(thenwhat):
    return thenwhat("train", *QUICK, "--name", "trained", "--seed", 3, "--json").json


@pytest.fixture
def stop_after_a_checkpoint(thenwhat, monkeypatch):
    def run(*words, network=None):
        append = MetricJournal.append

        def interrupt(journal, progress):
            entry = append(journal, progress)
            if progress.network == network:
                raise KeyboardInterrupt
            return entry

        with monkeypatch.context() as patch:
            patch.setattr(MetricJournal, "append", interrupt)
            outcome = thenwhat("train", *words)
        assert outcome.code == 130
        return re.search(r"--resume (\w+)", outcome.err)[1]

    return run
