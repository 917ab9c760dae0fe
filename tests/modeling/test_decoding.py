from collections import Counter
from itertools import product

import pytest
import torch

from modeling.seq2seq import grammars
from modeling.seq2seq.objective import log_likelihoods
from modeling.text.batches import Pairs, Spans
from modeling.text.events import Event, decode_events, encode_events
from modeling.text.vocabulary import (
    END,
    EVENT_END,
    FIRST_WORD,
    NULL,
    START,
    UNKNOWN,
    BoundedCounter,
    Vocabulary,
)
from tests.modeling.sequences import (
    NETWORKS,
    WORDS,
    closed,
    generate,
    network,
    sentences,
)

SOURCES = sentences(8, seed=0)
VOCABULARY = Vocabulary("abcdefghi")


def opinionated(words=WORDS, **settings):
    """Large random weights, so that outputs depend on the input and differ in length."""
    torch.manual_seed(1)
    model = network(words, **settings).eval().requires_grad_(False)
    for name, parameter in model.named_parameters():
        parameter.mul_(0 if "bias" in name else 6)
    return model


def likelihoods(model, source, targets):
    return log_likelihoods(model, Pairs(closed([source] * len(targets)), Spans.of(targets)))


def plain_greedy(model, source, limit, no_repeat=0):
    tokens = []
    while len(tokens) < limit and END not in tokens:
        scores = torch.tensor(likelihoods(model, source, [[*tokens, t] for t in range(WORDS)]))
        scores[[START, UNKNOWN, NULL, EVENT_END]] = -torch.inf
        if no_repeat:
            runs = [tokens[at : at + no_repeat] for at in range(len(tokens) - no_repeat + 1)]
            scores[[t for t in range(WORDS) if [*tokens, t][-no_repeat:] in runs]] = -torch.inf
        tokens.append(int(scores.argmax()))
    return tokens


@pytest.mark.parametrize("name", NETWORKS)
def test_a_beam_of_one_is_greedy(name):
    model = opinionated(**NETWORKS[name])
    found = generate(model, closed(SOURCES), grammars.TEXT, max_tokens=8)
    expected = [plain_greedy(model, source, 8) for source in SOURCES]
    assert [best.tokens for (best,) in found] == expected
    assert len({tuple(tokens) for tokens in expected}) > 2


@pytest.mark.parametrize("size", [1, 2, 3])
def test_no_run_of_tokens_is_repeated_if_asked(size):
    model = opinionated()
    model.output.head.bias[END] = -9
    found = generate(model, closed(SOURCES), grammars.TEXT, max_tokens=20, no_repeat=size)
    expected = [plain_greedy(model, source, 20, size) for source in SOURCES]
    assert [best.tokens for (best,) in found] == expected
    assert expected != [plain_greedy(model, source, 20) for source in SOURCES]


@pytest.mark.parametrize("name", NETWORKS)
def test_a_beam_is_ranked_truly_scored_and_independent_of_its_batch(name):
    model, settings = opinionated(**NETWORKS[name]), {"beam_size": 4, "n_best": 3, "max_tokens": 9}
    found = generate(model, closed(SOURCES), grammars.TEXT, **settings)
    for source, beam in zip(SOURCES, found, strict=True):
        (alone,) = generate(model, closed([source]), grammars.TEXT, **settings)
        outputs = [h.tokens for h in beam]
        assert outputs == [h.tokens for h in alone] and len(set(map(tuple, outputs))) == 3
        scores = [h.log_probability for h in beam]
        assert scores == pytest.approx(likelihoods(model, source, outputs), abs=1e-3)
        by_token = [score / len(tokens) for score, tokens in zip(scores, outputs, strict=True)]
        assert by_token == sorted(by_token, reverse=True)


@pytest.mark.parametrize("penalty", [0, 1, 3])
def test_a_wide_beam_finds_what_trying_every_output_finds(penalty):
    model, words = opinionated(FIRST_WORD + 2), (FIRST_WORD, FIRST_WORD + 1)
    every = [[*start, END] for length in range(4) for start in product(words, repeat=length)]
    every += map(list, product(words, repeat=4))
    ranks = likelihoods(model, [5, 6], every) / [len(tokens) ** penalty for tokens in every]
    settings = {"max_tokens": 4, "unknown": False, "length_penalty": penalty}
    (beam,) = generate(model, closed([[5, 6]]), grammars.TEXT, beam_size=40, n_best=40, **settings)
    assert [h.tokens for h in beam] == [every[row] for row in (-ranks).argsort()]


def test_samples_follow_the_models_distribution_and_the_seed():
    model, sources = opinionated(), closed([SOURCES[0]] * 30)
    settings = {"sample": True, "n_best": 100, "max_tokens": 4, "temperature": 2, "unknown": True}
    found = generate(model, sources, grammars.TEXT, **settings)
    firsts = Counter(h.tokens[0] for group in found for h in group)
    allowed = [END, UNKNOWN, *range(FIRST_WORD, WORDS)]
    expected = (torch.tensor(likelihoods(model, SOURCES[0], [[t] for t in allowed])) / 2).softmax(0)
    assert [firsts[token] / 3000 for token in allowed] == pytest.approx(expected.tolist(), abs=0.03)
    assert found == generate(model, sources, grammars.TEXT, **settings)
    assert found != generate(model, sources, grammars.TEXT, seed=1, **settings)


def test_sampling_from_the_top_token_alone_is_greedy():
    model, sources = opinionated(), closed(SOURCES)
    sampled = generate(model, sources, grammars.TEXT, sample=True, top_k=1)
    assert [s[0].tokens for s in sampled] == [
        g[0].tokens for g in generate(model, sources, grammars.TEXT)
    ]


def test_length_limits_and_the_ban_on_unknown_words_hold():
    settings = {"sample": True, "n_best": 50, "temperature": 9, "min_tokens": 3, "max_tokens": 6}
    found = generate(opinionated(), closed(SOURCES), grammars.TEXT, **settings)
    outputs = [[t for t in h.tokens if t != END] for group in found for h in group]
    assert {len(tokens) for tokens in outputs} == {3, 4, 5, 6}
    assert min(map(min, outputs)) >= FIRST_WORD


@pytest.mark.parametrize("only_one", [False, True])
@pytest.mark.parametrize("method", [{"sample": True, "temperature": 9}, {"beam_size": 20}])
def test_decoded_events_are_well_formed(only_one, method):
    grammar = grammars.ONE_EVENT if only_one else grammars.EVENTS
    found = generate(opinionated(), closed(SOURCES), grammar, n_best=20, max_tokens=20, **method)
    assert all(found)
    for h in (h for group in found for h in group):
        events = decode_events(h.tokens, VOCABULARY)
        assert len(events) == 1 if only_one else events
        assert all(event.verb and all(event.slots[3:]) for event in events)
        if len(h.tokens) < 20:
            assert encode_events(events, VOCABULARY) + [END] * (not only_one) == h.tokens


def test_events_survive_encoding_and_a_cut():
    events = [Event("a", None, "b", (("c", "d"), ("e", "f"))), Event("zebra", "g")]
    numbers = encode_events(events, VOCABULARY)
    assert decode_events(numbers, VOCABULARY) == [events[0], Event("<unk>", "g")]
    assert decode_events(numbers[:6], VOCABULARY) == [Event("a", None, "b", (("c", "d"),))]
    assert decode_events(numbers[:10], VOCABULARY) == events[:1]


def test_words_that_look_like_special_tokens_stay_words():
    vocabulary = Vocabulary(["</s>", "<unk>", "<null>"])
    assert vocabulary.encode(["</s>", "<null>", "<unk>", "new"]) == [5, 6, UNKNOWN, UNKNOWN]


def test_a_bounded_counter_keeps_the_commonest_within_its_capacity():
    counter = BoundedCounter(capacity=20)
    for number in range(500):
        counter.add(["the", "the", "of", number])
        assert len(counter.counts) <= 20
    assert counter.most_common(2) == ["the", "of"] and counter.counts["the"] == 1000
