"""Real servers of bundled models, with only their own requirements and no model to download."""

import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import mlflow
import pytest
import torch
from mlflow.exceptions import MlflowException

from benchmarks.serving import post, served
from modeling.cloze.calibration import fit_temperature
from pipelines.data.readers import read_records
from pipelines.data.sources import SAMPLE
from pipelines.store.model_folder import load_model
from pipelines.store.registry import fetch_folder, register
from tests.environments import environment_of, with_dependencies
from tests.support import CPU, FIXTURES, write_rows

ITEMS = [json.loads(line) for line in (FIXTURES / "v1/items.jsonl").read_text().splitlines()]
CLOZE = [{"context": item["context"], "endings": item["endings"]} for item in ITEMS]
NEXT = [{"context": item["context"]} for item in ITEMS]
ITEM = CLOZE[0]

pytestmark = pytest.mark.slow(reason="it starts two servers, each in an environment of its own")


@dataclass
class Server:
    uri: str
    folder: Path
    packages: set[str]
    port: int

    def answers(self, rows, **params):
        status, body = post(self.port, {"inputs": rows, "params": params})
        assert status == 200, body
        return body["predictions"]

    def refusal(self, body):
        status, answer = post(self.port, body)
        assert status == 400
        assert "stack_trace" not in answer
        return answer["message"].rpartition("Error: ")[2]  # MLflow first repeats the request.


@contextmanager
def serve(uri, scratch):
    folder = Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(scratch / "model")))
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()  # An object store keeps no empty folder.
    packages = with_dependencies((folder / "requirements.txt").read_text().splitlines())
    environment = {
        "PATH": f"{environment_of(packages, scratch / 'venv')}{os.pathsep}{os.defpath}",
        "HOME": str(scratch / "empty"),
        "HF_HUB_OFFLINE": "1",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "OMP_NUM_THREADS": "1",
    }
    with served(str(folder), scratch / "server.log", environment) as port:
        yield Server(uri, folder, packages, port)


def registered(model, name, **options):
    with fetch_folder(str(model)) as folder, mlflow.start_run():
        return register(load_model(folder, CPU), name, {}, **options)


@pytest.fixture(scope="module")
def cloze(trained, tmp_path_factory):
    uri = registered(trained["model_uri"], "bundled", bundle=True)
    with serve(uri, tmp_path_factory.mktemp("cloze")) as server:
        yield server


@pytest.fixture(scope="module")
def writer(store, tmp_path_factory):
    """It parses, predicts events, and writes them as text."""
    uri = registered(FIXTURES / "v2/models/e1-e2-t2", "writer")
    with serve(uri, tmp_path_factory.mktemp("next")) as server:
        yield server


def predicted(thenwhat, server, rows, folder, **params):
    flags = [f"--decoding.{key}={json.dumps(value)}" for key, value in params.items()]
    source = write_rows(folder / "in.jsonl", rows)
    return thenwhat("predict", "--model", server.uri, "--input", source, *flags).rows


def test_requirements_hold_no_ray_and_only_the_parser_in_use(cloze, writer):
    assert not cloze.packages & {"ray", "optuna", "stanza"}
    assert not writer.packages & {"ray", "optuna", "sentence-transformers"}
    assert "stanza" in writer.packages


@pytest.mark.parametrize("name", ["cloze", "writer"])
def test_the_logged_example_is_a_request(name, request):
    server = request.getfixturevalue(name)
    example = json.loads((server.folder / "serving_input_example.json").read_text())
    status, body = post(server.port, example)
    signature = mlflow.models.Model.load(server.folder).signature
    assert status == 200
    (answer,), outputs = body["predictions"], signature.outputs
    fields = {"cloze": ["choice", "probabilities", "scores"], "writer": ["text", "score"]}
    assert list(answer) == fields[name]
    assert set(outputs.required_input_names()) <= set(answer) <= set(outputs.input_names())


def test_the_cards_request_can_be_pasted_and_gets_the_cards_answer(store, trained, cloze):
    card = store.get_model_version("trained", "1").description
    start, request, answer = re.findall(r"(?:^    .*\n?)+", card, re.MULTILINE)
    assert f"mlflow models serve -m {trained['model_uri']} --port 5001 " in start
    line = request.replace(":5001/", f":{cloze.port}/").strip() + " --noproxy '*'"
    done = subprocess.run(line, shell=True, capture_output=True, check=True)
    (served,), (promised,) = (json.loads(text)["predictions"] for text in (done.stdout, answer))
    assert served == {key: pytest.approx(own, rel=0.01, abs=1e-4) for key, own in promised.items()}


@pytest.mark.parametrize(
    "body",
    [
        {"inputs": CLOZE},
        {"dataframe_records": CLOZE},
        {"dataframe_split": {"columns": list(ITEM), "data": [list(r.values()) for r in CLOZE]}},
    ],
)
def test_served_choices_equal_predicts(thenwhat, cloze, body, tmp_path):
    answers = post(cloze.port, body)[1]["predictions"]
    for answer, row in zip(answers, predicted(thenwhat, cloze, CLOZE, tmp_path), strict=True):
        numbers = {key: pytest.approx(row[key], abs=1e-4) for key in ("probabilities", "scores")}
        assert answer == {"choice": row["choice"], **numbers}


@pytest.mark.parametrize("name", ["cloze", "writer"])
def test_a_server_reads_a_context_alike_in_every_form(name, request):
    server, row = request.getfixturevalue(name), ITEM if name == "cloze" else {}
    sentences = ["Tom was thirsty.", "He found a well.", "It was dry."]
    forms = [sentences, " ".join(sentences), [" ".join(sentences)], json.dumps(sentences)]
    expected, *others = (server.answers([row | {"context": form}]) for form in forms)
    assert others == [expected] * 3


def test_one_item_needs_no_list(cloze):
    assert cloze.answers(ITEM) == cloze.answers([ITEM])


def test_served_probabilities_are_calibrated_on_validation(cloze):
    items = list(read_records(str(SAMPLE / "valid.csv")))
    predictor = load_model(cloze.folder / "artifacts/model", CPU)
    raw = replace(predictor, temperature=1).logits(items)
    temperature = fit_temperature(raw, torch.tensor([item.label - 1 for item in items]))
    assert temperature != pytest.approx(1, abs=0.05)
    answers = cloze.answers([{"context": i.context, "endings": i.endings} for i in items[:8]])
    served = torch.tensor([answer["probabilities"] for answer in answers], dtype=torch.float64)
    log_odds = served.log().diff().flatten() * temperature
    # The cached vectors come from other batches, in which int8 may round otherwise.
    uncached = load_model(cloze.folder / "artifacts/model", CPU, use_cache=False)
    raw = replace(uncached, temperature=1).logits(items[:8])
    assert log_odds.tolist() == pytest.approx(raw.diff().flatten().tolist(), abs=1e-3)


@pytest.mark.parametrize(
    "params",
    [{}, {"beam_size": 3, "n_best": 2}, {"sample": True, "temperature": 3, "seed": 7}],
)
def test_served_texts_equal_predicts(thenwhat, writer, params, tmp_path):
    rows = predicted(thenwhat, writer, NEXT, tmp_path, **params)
    for answer, row in zip(writer.answers(NEXT, **params), rows, strict=True):
        del row["row"]
        assert answer.keys() == row.keys()
        pairs = zip(answer.get("candidates", [answer]), row.get("candidates", [row]), strict=True)
        assert all(served == pytest.approx(local, abs=1e-5) for served, local in pairs)


def test_a_sampler_repeats_itself_only_with_a_seed(writer):
    def sampled(**seed):
        return writer.answers(NEXT * 10, sample=True, temperature=5.0, **seed)

    assert sampled() != sampled()
    assert sampled(seed=0) == sampled(seed=0) != sampled(seed=1)


def test_requests_at_once_keep_their_own_parameters(writer):
    def ask(seed):
        return writer.answers(NEXT, sample=True, temperature=5.0, seed=seed)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(8))) == list(map(ask, range(8)))


@pytest.mark.parametrize("form", ["inputs", "dataframe_records"])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ITEM | {"context": []}, "item 2: the context needs 1 to 100 sentences, not 0"),
        (ITEM | {"context": [" "]}, "item 2: the text is missing"),
        (ITEM | {"endings": []}, "give 1 to 100 endings, not 0"),
        (ITEM | {"context": None}, "context is null or missing"),
        ({"context": ["It began."]}, "endings is null or missing"),
        (ITEM | {"context": ["It began.", None]}, "entry 2 of context is null"),
        (ITEM | {"endings": [None, "It ended."]}, "entry 1 of endings is null"),
        (ITEM | {"endings": [7, 8]}, "entry 1 of endings is 7; give a string"),
        (ITEM | {"endings": [["A."], ["B."]]}, "entry 1 of endings is ['A.']"),
        (ITEM | {"endings": {"a": "b"}}, "give a list of sentences"),
        (ITEM | {"endings": "It ended."}, "endings is one string"),
        (ITEM | {"context": ["caf\udce9"]}, "half a character"),
        (ITEM | {"context": ["a" * 1001]}, "over the limit of 1,000 characters"),
        (ITEM | {"context": ["It went on."] * 101}, "not 101"),
        (ITEM | {"context": ["a" * 200_001]}, "(max_characters)"),
        (ITEM | {"context": ["a"] * 5000}, "(max_texts)"),
    ],
)
def test_a_bad_item_is_refused_by_its_cause(cloze, form, row, cause):
    assert cause in cloze.refusal({form: [ITEM, row]})
    assert len(cloze.answers([ITEM])) == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"inputs": [{"context": []}]}, "the context, or a part of it, is missing"),
        ({"inputs": [{"context": [None]}]}, "entry 1 of context is null"),
        ({"inputs": [{"context": ["It began."]}, None]}, "item 2: give an object"),
        ({"inputs": [NEXT[0], {"context": []}]}, "item 2: the context"),
        ({"inputs": None}, "holds no rows"),
        ({"inputs": [{"story": ["It began."]}]}, "no column holds the story"),
        ({"inputs": NEXT * 86}, "258 rows, over the limit of 256"),
        ({"inputs": NEXT, "params": {"beam_size": 100, "max_tokens": 999}}, "(max_output_tokens)"),
        ({"inputs": NEXT, "params": {"beam_size": 101}}, "beam_size must be 1 to 100"),
        ({"inputs": NEXT, "params": {"beam_size": None}}, "beam_size is null"),
        ({"inputs": NEXT, "params": {"beam_size": "wide"}}, "for value `wide`"),
        ({"inputs": NEXT, "params": {"temperature": 0}}, "temperature must be above 0"),
    ],
)
def test_a_bad_request_is_refused_by_its_cause(writer, body, cause):
    assert cause in writer.refusal(body)
    assert len(writer.answers(NEXT[:1])) == 1


def test_a_model_of_events_with_other_limits(thenwhat, store):
    uri = registered(FIXTURES / "v1/models/most-common", "baseline")
    model = mlflow.pyfunc.load_model(uri, model_config={"max_rows": 300})
    expected = thenwhat("predict", "--model", uri, "--context=Tom was thirsty.").json
    assert model.predict(NEXT * 100).to_dict("records") == [expected] * 300
    with pytest.raises(MlflowException, match="303 rows"):
        model.predict(NEXT * 101)


def test_work_ends_with_the_servers_timeout(writer, monkeypatch):
    model = mlflow.pyfunc.load_model(writer.uri)
    monkeypatch.setenv("MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT", "0")
    with pytest.raises(MlflowException, match="would outlast the server's 0 seconds"):
        model.predict(NEXT)
    monkeypatch.delenv("MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT")
    assert len(model.predict(NEXT)) == len(NEXT)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("config.json", lambda b: b.replace(b'version": ', b'version": 9'), "upgrade thenwhat"),
        ("parser/en/pos/tiny.pt", lambda b: b[:-4], "tiny.pt has changed"),
    ],
)
def test_a_newer_or_damaged_model_does_not_load(writer, name, change, message, tmp_path):
    copy = shutil.copytree(writer.folder, tmp_path / "model")
    path = copy / "artifacts/model" / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        mlflow.pyfunc.load_model(str(copy))
