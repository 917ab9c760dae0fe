"""Small skip-thought models, data for them, and their equations written out word by word."""

import numpy as np
import torch

from modeling.seq2seq.objective import target_counts
from modeling.skip_thought.network import SkipThought, SkipThoughtNetworkConfig
from modeling.skip_thought.objective import SkipThoughtObjective
from modeling.text.batches import Pairs, Spans
from modeling.text.vocabulary import END, FIRST_WORD, START
from modeling.training.checkpoints import Checkpoints
from modeling.training.loop import TrainingConfig, train

TOPICS, TOPIC_WORDS = 4, 3
WORDS = FIRST_WORD + TOPICS * TOPIC_WORDS
SHAPES = {
    "uni": {},
    "bi": {"bidirectional": True},
    "bi-adaptive": {"bidirectional": True, "output": "adaptive", "cutoffs": (8, 12)},
}


def topical_pairs(count, seed=0, longest=5):
    """Pair n has topic n % TOPICS, and only a sentence's neighbour tells its first word's."""
    rng = np.random.default_rng(seed)

    def sentence(number):
        words = rng.integers(TOPIC_WORDS, size=rng.integers(1, longest + 1))
        return [*(FIRST_WORD + number % TOPICS * TOPIC_WORDS + words), END]

    return Pairs(*(Spans.of(map(sentence, range(count))) for _ in range(2)))


def small_network(name, **settings):
    torch.manual_seed(0)
    network = SkipThought(SkipThoughtNetworkConfig(6, 16, **SHAPES[name], **settings), WORDS)
    network.start_from(target_counts(topical_pairs(50), WORDS))
    return network


def training(network, folder, steps=120):
    objective = SkipThoughtObjective(network, topical_pairs(960), topical_pairs(64, 1), 32, 0)
    config = TrainingConfig("adam", 0.02, epochs=None, steps=steps)
    return train(network, objective, config, 0, Checkpoints(folder))


def listed(spans):
    places = zip(spans.starts, spans.lengths, strict=True)
    return [torch.tensor(spans.tokens[start : start + length]) for start, length in places]


def plain_thought(encoder, sentence):
    words = encoder.embedding(sentence)
    ways = zip(encoder.directions, (words, words.flip(0)), strict=False)
    return torch.cat([cell(inputs)[0][-1] for cell, inputs in ways])


def plain_log_likelihoods(network, pairs):
    """[pairs, 2], a sentence at a time through torch's own layers."""

    def decoded(decoder, sentence, neighbour):
        words = network.encoder.embedding(torch.cat([torch.tensor([START]), sentence[:-1]]))
        thought = plain_thought(network.encoder, neighbour).expand(len(words), -1)
        states, _ = decoder(torch.cat([words, thought], 1))
        return network.output.log_probability(states, sentence).sum()

    scores = [
        score
        for earlier, later in zip(listed(pairs.source), listed(pairs.target), strict=True)
        for score in (
            decoded(network.previous_decoder, earlier, later),
            decoded(network.next_decoder, later, earlier),
        )
    ]
    return torch.stack(scores).view(-1, 2)


def gradients(network, loss):
    return [grad.cpu() for grad in torch.autograd.grad(loss, list(network.parameters()))]
