from tests.support import TINY, write_rows


def test_plain_stories_are_scored_as_the_model_learnt_unless_a_flag_says(thenwhat, tmp_path):
    rows = [{"steps": [f"{verb} {n} figs." for verb in ("Buy", "Peel", "Eat")]} for n in range(9)]
    data = "--data", write_rows(tmp_path / "recipes.jsonl", rows), "--json"
    steps, last = (
        thenwhat("train", *TINY, f"--stories.every_step={on}", "--name=steps", "--json").json
        for on in ("true", "false")
    )
    result = thenwhat("evaluate", "--model", steps["model_uri"], *data).json
    assert result["items"] == {"test": 18}
    assert result["labels"] == {"test": "sampled endings at every step"}
    compare = "compare", "--models", steps["model_uri"], last["model_uri"], *data
    assert "--stories.every_step" in thenwhat(*compare).refusal
    assert thenwhat(*compare, "--stories.every_step=true").json["items"] == 18
    assert thenwhat(*compare, "--stories.every_step=false").json["items"] == 9
