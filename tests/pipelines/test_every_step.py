from dataclasses import replace

import pytest
import torch

from modeling.cloze.config import ScorerConfig
from modeling.cloze.examples import PADDING, ClozeTensors
from modeling.cloze.negatives import NegativeSampler, NegativesConfig
from modeling.cloze.objective import ClozeObjective
from modeling.cloze.vector_scorer import VectorScorer
from modeling.errors import UserError
from pipelines.data.fingerprints import fingerprint
from pipelines.data.records import Story
from pipelines.data.sources import Sources
from pipelines.results import DataSummary
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.items import LabelledItems
from pipelines.tasks.cloze.pools.store import read_pools
from pipelines.tasks.cloze.scoring import accuracy
from pipelines.tasks.cloze.splits import ItemsConfig, StoriesConfig
from pipelines.tasks.cloze.steps import Steps, at_every_step
from pipelines.tasks.cloze.table import SentenceTable
from pipelines.tasks.cloze.trainer import ClozeTrainer
from tests.support import CPU, write_rows

# After "Hello." either reply is true, and short turns are no evidence of copying.
CHATS = [
    Story(("Hello.", "Hi.", "Tea?"), "Please."),
    Story(("HELLO!", "Welcome.", "Coffee?"), "No.", references=("No.", "Please.")),
    Story(("Sorry.",), "Fine."),
]
ALSO_TRUE = {"Hi.": "Welcome.", "Welcome.": "Hi."}


def tensors(stories):
    steps = Steps.of(stories, every_step=True)
    table = SentenceTable(steps.examples)
    examples, keys = table.examples(steps.examples), list(map(fingerprint, table.sentences))
    data = ClozeTensors(torch.eye(len(keys)), torch.tensor(keys), examples, examples, torch.ones(0))
    return table, replace(data, owners=torch.tensor(steps.owners))


def recipe(number):
    verbs = ["Wash", "Peel", "Chop", "Boil", "Serve"][: 3 + number % 3]
    return [f"{verb} the {number} roots." for verb in verbs]


def trainer(tmp_path, numbers, valid=None, **sections):
    rows = [{"steps": recipe(number)} for number in numbers]
    valid = valid and write_rows(tmp_path / "valid.jsonl", valid)
    sources = Sources.of(write_rows(tmp_path / "train.jsonl", rows), valid)
    stories, model = StoriesConfig(None, 0.2, True), ScorerConfig("ending-only")
    return ClozeTrainer(ClozeConfig(stories=stories, model=model, **sections), sources, CPU, None)


def test_each_prefix_is_an_example_with_each_sentence_that_follows_it():
    steps = Steps.of(CHATS[1:], every_step=True)
    assert [example.sentences for example in steps.examples] == [
        ("HELLO!", "Welcome."),
        ("HELLO!", "Welcome.", "Coffee?"),
        ("HELLO!", "Welcome.", "Coffee?", "No."),
        ("HELLO!", "Welcome.", "Coffee?", "Please."),
        ("Sorry.", "Fine."),
    ]
    assert steps.owners == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("kind", ["random", "backward", "near", "antonym"])
def test_no_wrong_ending_follows_the_same_context_in_any_story(kind):
    table, data = tensors(CHATS)
    everything = torch.arange(len(table.sentences)).expand(len(data.stories), -1)
    data = replace(data, pools={"antonym": everything})
    drawn = NegativeSampler(data, NegativesConfig(**{"random": 0, kind: 50}), 0).for_epoch(0)
    texts = [[table.sentences[row] for row in rows if row != PADDING] for rows in drawn.endings]
    for true, *wrong in texts:
        assert wrong and true not in wrong and ALSO_TRUE.get(true) not in wrong
    assert texts[5][0] == "No." and "Please." not in texts[5]


@pytest.mark.parametrize("kind", ["random", "near"])
def test_wrong_endings_come_from_other_stories(kind):
    table, data = tensors([Story(tuple(recipe(n)[:-1]), recipe(n)[-1]) for n in range(10)])
    config = NegativesConfig(**{"random": 0, kind: 3}, neighbours=3)
    for rows in NegativeSampler(data, config, 0).for_epoch(0).endings:
        own, *others = (table.sentences[row].split()[2] for row in rows)
        assert own not in others


def test_a_shared_ending_is_masked_where_it_is_true():
    table, data = tensors(CHATS)
    scorer = VectorScorer(ScorerConfig("ranker", hidden_size=4), len(table.sentences))
    objective, masks = ClozeObjective(scorer, data, NegativesConfig(1, shared=8), 1, 0), []
    objective.criterion = lambda logits, present: masks.append(present) or logits.sum()
    (batch,) = (b for b in objective.batches(0) if b.endings[0, 0] == table.rows["Hi."])
    objective.loss(batch)
    assert {table.sentences[row] for row in batch.shared[~masks[0][0, 1:]]} == {"Hi.", "Welcome."}


def test_a_neighbour_gives_its_sentence_at_the_same_stage():
    stories = [
        Story(("A kite.", "Up.", "Down.", "Home."), "Bed."),
        Story(("A kite!", "Run."), "Fly."),
    ]
    near = {"near": 1}
    assert read_pools(Steps.of(stories), near, None)["near"] == [["Fly."], ["Bed."]]
    pool = read_pools(Steps.of(stories, every_step=True), near, None)["near"]
    assert pool == [["Run."], ["Run."], ["Fly."], ["Fly."], ["Down."], ["Bed."]]


def test_scored_steps_have_a_wrong_sentence_of_another_story_and_a_story_counts_once():
    stories = [Story(("Hello.", f"Hi {n}.", f"Tea {n}?"), f"Yes {n}.") for n in range(20)]
    items = at_every_step(LabelledItems.from_stories("s", stories), "test", DataSummary()).items
    steps = Steps.of(stories, every_step=True).examples
    assert [(*item.context, item.ending) for item in items] == [step.sentences for step in steps]
    for item in items:
        wrong = item.endings[2 - item.label]
        assert wrong not in item.whole.context and wrong != item.whole.ending
        assert len(item.context) > 1 or not wrong.startswith("Hi")
    assert len(accuracy(items, torch.zeros(60, 2)).item_statistics.documents) == 20


def test_stories_that_offer_no_wrong_step_are_refused():
    labelled = LabelledItems.from_stories("s", [Story(("Hi.",), "Tea?"), Story(("Hi.",), "Yes?")])
    with pytest.raises(UserError, match="give more stories"):
        at_every_step(labelled, "test", DataSummary())


def test_all_steps_of_a_story_stay_in_one_split(tmp_path):
    made = trainer(tmp_path, range(50))
    parts = [made.steps.examples, *(part.items for part in made.splits.scored.values())]
    numbers = [{step.context[0] for step in part} for part in parts]
    assert sum(map(len, numbers)) == len(set.union(*numbers)) == 50
    datasets = made.summary.datasets
    assert [datasets[split].items for split in ("train", "valid", "test")] == list(map(len, parts))
    assert sum(map(len, parts)) == sum(len(recipe(number)) - 1 for number in range(50))
    assert datasets["test"].label == "sampled endings at every step"
    chosen_on = made.splits.scored["valid"].items
    assert made.seen.chosen_on.sizes.sum() == len(chosen_on) + len(numbers[1])


def test_a_copy_leaves_training_with_all_its_steps_and_labelled_items_stay_whole(tmp_path):
    item = {"context": recipe(2)[:-1], "endings": [recipe(2)[-1], "Sing."], "label": 1}
    made = trainer(tmp_path, range(5), [item])
    assert not any(" 2 " in step.ending for step in made.steps.examples)
    assert (made.summary.datasets["valid"].items, made.summary.datasets["valid"].label) == (1, None)


def test_the_limit_on_validation_counts_steps_and_takes_whole_stories(tmp_path):
    items = (
        trainer(tmp_path, range(50), items=ItemsConfig(valid_limit=12)).splits.scored["valid"].items
    )
    assert 8 < len(items) <= 12
    assert len(items) == sum(len(whole.context) for whole in {item.whole for item in items})
