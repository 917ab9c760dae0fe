"""MLproject, conda.yaml, the lock and the command line say the same things."""

import re
import shlex
import tomllib

import pytest
import yaml
from mlflow.projects.utils import load_project
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pipelines.registry import SERVING_REQUIREMENTS
from tests.support import ROOT
from thenwhat.arguments import FLAGS, VERBS, parse

ENTRY_POINTS = yaml.safe_load((ROOT / "MLproject").read_text())["entry_points"]
NUMBERS = ("int", "float")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def pins(lines):
    return {canonicalize_name(Requirement(line).name): line.split("==")[1] for line in lines}


def through_mlflow(verb, parameters):
    command = load_project(str(ROOT)).get_entry_point(verb).compute_command(parameters, None)
    words = shlex.split(command)
    assert words[:3] == ["python", "-m", "thenwhat"]
    return parse(words[3:])


def test_each_verb_is_an_entry_point_with_the_same_parameters():
    assert {name: list(entry["parameters"]) for name, entry in ENTRY_POINTS.items()} == {
        name: verb.flags.split() for name, verb in VERBS.items()
    }


@pytest.mark.parametrize("verb", VERBS)
def test_an_entry_point_passes_on_every_parameter(verb):
    given = {flag: f"-{flag}'s $(value) {{}}" for flag in VERBS[verb].flags.split()}
    given |= {flag: "True" for flag in given if FLAGS[flag].get("const")}
    given |= {flag: "2" for flag in given if FLAGS[flag].get("type", str).__name__ in NUMBERS}
    assert through_mlflow(verb, given) == parse([verb, *(f"--{k}={v}" for k, v in given.items())])


@pytest.mark.parametrize("verb", VERBS)
def test_an_entry_points_defaults_are_the_commands(verb):
    needed = {flag: "x" for flag in VERBS[verb].flags.split() if FLAGS[flag].get("required")}
    direct = parse([verb, *(f"--{flag}=x" for flag in needed)])
    assert {k: v or None for k, v in vars(through_mlflow(verb, needed)).items()} == {
        k: v or None for k, v in vars(direct).items()
    }


def test_settings_and_lists_pass_through_mlflow():
    assert through_mlflow("train", {"model.kind": "lstm"}).settings == {"model.kind": "lstm"}
    assert through_mlflow("predict", {"model": "m", "ending": '["A.", "B."]'}).ending == [
        "A.",
        "B.",
    ]


def test_conda_yaml_pins_each_dependency_as_the_lock_does():
    environment = yaml.safe_load((ROOT / "conda.yaml").read_text())
    locked = pins((ROOT / "constraints.txt").read_text().split())
    needs = {canonicalize_name(r.name): r for r in map(Requirement, PROJECT["dependencies"])}
    assert pins(environment["dependencies"][-1]["pip"]) == {name: locked[name] for name in needs}
    assert all(locked[name] in need.specifier for name, need in needs.items())
    assert f"python={re.sub('[>=]', '', PROJECT['requires-python'])}" in environment["dependencies"]
    assert set(SERVING_REQUIREMENTS) <= set(needs)
