"""Small encoder-decoders, and data for them."""

import numpy as np
import torch

from modeling.seq2seq.decoding import DecodingConfig, decode
from modeling.seq2seq.network import EncoderDecoder, NetworkConfig
from modeling.seq2seq.objective import NextObjective
from modeling.text.batches import Pairs, Spans
from modeling.text.vocabulary import END, FIRST_WORD
from modeling.training.checkpoints import Checkpoints
from modeling.training.loop import TrainingConfig, train
from tests.support import CPU

WORDS = 14
NETWORKS = {
    "adaptive": {},
    "full": {"output": "full"},
    "attention": {"attention": True},
    "pointer": {"attention": True, "pointer": True},
}


def network(words=WORDS, **settings):
    sizes = {"embedding_size": 16, "hidden_size": 48, "attention_size": 16, "cutoffs": (8, 11)}
    return EncoderDecoder(NetworkConfig(**sizes | settings), words, words)


def sentences(count, seed, longest=7):
    rng = np.random.default_rng(seed)
    return [
        rng.integers(FIRST_WORD, WORDS, n).tolist() for n in rng.integers(1, longest + 1, count)
    ]


def closed(sequences):
    return Spans.of([*words, END] for words in sequences)


def random_pairs(count):
    return Pairs(closed(sentences(count, 0)), closed(sentences(count, 1)))


def reversal(folder, device=CPU, **settings):
    """A network that is trained to write its input backwards, and fresh pairs of that kind."""
    training, held_out = (
        Pairs(closed(drawn), closed(words[::-1] for words in drawn))
        for drawn in (sentences(9600, 0, longest=4), sentences(100, 1, longest=4))
    )
    model = network(**settings).to(device)
    config = TrainingConfig("adam", 0.02, schedule="linear", clip_norm=1, batch_size=32, epochs=1)
    objective = NextObjective(model, training, held_out, config.batch_size, True, seed=0)
    list(train(model, objective, config, 0, Checkpoints(folder)))
    return model, held_out


def generate(model, sources, grammar, seed=0, **settings):
    return decode(model, sources, grammar, DecodingConfig(**settings), np.random.default_rng(seed))


def distribution(output, states):
    """[N, V] log-probabilities, asked for one word at a time."""
    words = torch.arange(output.words)
    flat = output.log_probability(
        states.repeat_interleave(len(words), 0), words.repeat(len(states))
    )
    return flat.view(len(states), -1)
