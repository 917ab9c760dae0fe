"""The tutorial's commands, as they stand in it."""

import json
import re
import shlex
import subprocess

import pytest

from benchmarks.serving import HOST, listening
from tests.support import ROOT, with_scripts_on_path

TUTORIAL = ROOT / "docs" / "tutorial.md"
COMMAND = re.compile(r"^\w.*(?:\n .*)*", re.MULTILINE)


def commands():
    blocks = re.findall(r"```bash\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    return [text.replace("\\\n", "") for block in blocks for text in COMMAND.findall(block)]


@pytest.mark.slow(reason="it fine-tunes the default model, and serves it")
def test_the_tutorial_leads_to_a_served_champion(thenwhat, store, tmp_path):
    export, *steps, serve, ask = commands()
    assert export.startswith("export ")
    for step in steps:
        program, *words = shlex.split(step, comments=True)
        outcome = thenwhat(*words)
        assert (program, outcome.code) == ("thenwhat", 3 if "# exits 3" in step else 0), outcome.err
    assert str(store.get_model_version_by_alias("endings", "champion").version) == "1"

    command = shlex.split(serve.removesuffix("&"))
    with listening(command, tmp_path / "log", with_scripts_on_path()) as port:
        words = shlex.split(ask.replace(f"{HOST}:5001", f"{HOST}:{port}"))
        done = subprocess.run([*words, "--noproxy", "*"], capture_output=True, check=True)
    (answer,) = json.loads(done.stdout)["predictions"]
    assert answer["choice"] == outcome.json["choice"]
    assert answer["probabilities"] == pytest.approx(outcome.json["probabilities"], abs=1e-5)
