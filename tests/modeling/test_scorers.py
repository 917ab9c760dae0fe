import pytest
import torch
from torch.nn import functional

from benchmarks.plain.cloze import plain_copy
from modeling.cloze.attention import ATTENTIONS
from modeling.cloze.config import ScorerConfig
from modeling.cloze.convolution import PooledConvolution
from modeling.cloze.examples import Examples
from modeling.cloze.recurrent import CELLS
from modeling.cloze.vector_scorer import VectorScorer
from tests.support import SCORERS, small_scorer, start_training

RECURRENT = [name for name in SCORERS if small_scorer(name).kind in CELLS]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize("name", RECURRENT)
def test_one_reading_of_the_context_gives_the_plain_scores_and_gradients(name, length):
    config = small_scorer(name)
    shared = VectorScorer(config, 6).double()
    plain = plain_copy(shared, config)
    inputs = torch.randn(3, length, 6).double(), torch.ones(3, length).bool(), torch.randn(3, 7, 6)
    targets = torch.rand(3, 7).double()

    def outcome(scorer):
        logits = scorer(inputs[0], inputs[1], inputs[2].double())
        functional.binary_cross_entropy_with_logits(logits, targets).backward()
        # The two forms name their parameters differently, but start from equal values.
        return logits, {p.detach().numpy().tobytes(): p.grad for p in scorer.parameters()}

    torch.testing.assert_close(outcome(shared), outcome(plain))


@pytest.mark.parametrize("name", SCORERS)
def test_padding_and_batch_mates_do_not_change_a_score(name):
    scorer, vectors = VectorScorer(small_scorer(name), 6), torch.randn(40, 6)
    contexts = [list(range(length, 2 * length)) for length in (1, 2, 4, 5, 9)]
    endings = [list(range(20, 20 + count)) for count in (2, 5, 3, 2, 4)]
    together = scorer.score(vectors, Examples.of(contexts, endings))
    for logits, context, own in zip(together, contexts, endings, strict=True):
        alone = [scorer.score(vectors, Examples.of([context], [[row]])).item() for row in own]
        assert logits[: len(own)].tolist() == pytest.approx(alone, abs=1e-5)
        assert logits[len(own) :].eq(-torch.inf).all()


@pytest.mark.parametrize("length", [1, 2, 4, 7])
@pytest.mark.parametrize("window", [1, 3, 5])
def test_pooled_convolution_equals_torchs(window, length):
    pooled = PooledConvolution(6, window, 4)
    context, endings = torch.randn(2, length, 6), torch.randn(2, 3, 6)
    kernel = pooled.filters.weight.view(4, window, 6).transpose(1, 2)
    shared = pooled(context, torch.ones(2, length).bool(), endings)
    for number in range(3):
        story = torch.cat([context, endings[:, number, None]], 1).transpose(1, 2)
        story = functional.pad(story, (max(0, window - length - 1), 0))
        expected = functional.conv1d(story, kernel, pooled.filters.bias).relu().amax(-1)
        torch.testing.assert_close(shared[:, number], expected)


@pytest.mark.parametrize("name", ATTENTIONS)
def test_attention_follows_its_formula(name):
    attention = ATTENTIONS[name](5, 4)
    query, states = torch.randn(5), torch.randn(3, 5)
    if name == "luong":
        affinities = states @ attention.query.weight @ query
    else:
        hidden = torch.tanh(attention.query.weight @ query + attention.state(states))
        affinities = hidden @ attention.energy.weight[0]
    mask = torch.ones(1, 2).bool()
    attended = attention(query[None, None], states[None, None, :2], mask, states[None, 2:])
    torch.testing.assert_close(attended[0, 0], affinities.softmax(0) @ states)


@pytest.mark.parametrize(("kind", "millions"), [("gru", 17.4), ("tcnn", 30.0)])
def test_the_reports_parameter_counts(kind, millions):
    with torch.device("meta"):
        scorer = VectorScorer(ScorerConfig(kind), 4800)
    assert round(sum(p.numel() for p in scorer.parameters()) / 1e6, 1) == millions


def test_settings_that_a_kind_has_no_use_for_change_nothing():
    plain, odd = ScorerConfig("tcnn"), ScorerConfig("tcnn", 9, True, "luong", fine_tune=False)
    assert odd.traits == plain.traits
    assert VectorScorer(odd, 4).state_dict().keys() == VectorScorer(plain, 4).state_dict().keys()
    assert ScorerConfig("entailment", fine_tune=False).traits.solver is None


def test_standardising_uses_training_sentences_alone_and_survives_a_constant_dimension():
    vectors = torch.tensor([[1.0, 7.0], [3.0, 7.0], [5.0, 7.0], [100.0, 0.0]])
    scorer = VectorScorer(small_scorer("gru"), 2)
    scorer.standardise_for(vectors, Examples.of([[0], [0, 1]], [[1], [2]]))
    assert scorer.mean.tolist() == [3, 7]
    assert scorer.deviation.tolist() == pytest.approx([(8 / 3) ** 0.5, 1e-5])


@pytest.mark.parametrize("setting", ["input_dropout", "dropout"])
def test_dropout_acts_in_training_only(setting):
    scorer = VectorScorer(small_scorer("gru", **{setting: 0.5}), 6)
    inputs = torch.randn(2, 4, 6), torch.ones(2, 4).bool(), torch.randn(2, 3, 6)
    assert not torch.equal(scorer(*inputs), scorer(*inputs))
    scorer.eval()
    assert torch.equal(scorer(*inputs), scorer(*inputs))


@pytest.mark.slow(reason="twelve epochs for each scorer")
@pytest.mark.parametrize("name", [name for name in SCORERS if name != "attention-only"])
def test_learns_to_match_an_ending_to_its_story(name, tmp_path):
    _, loop = start_training(tmp_path, small_scorer(name), epochs=12)
    assert max(progress.validation.score for progress in loop if progress.validation) > 0.85
