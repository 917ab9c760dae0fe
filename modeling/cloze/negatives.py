"""Negative sampling: wrong endings for stories that have only their true one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modeling.cloze.examples import PADDING, ClozeTensors, Examples
from modeling.cloze.ties import right_mask
from modeling.cloze.true_steps import TrueSteps
from modeling.errors import require
from modeling.seeds import seeded_rng

SIMILARITY_BLOCK = 2**24  # Similarities held at once in the search for neighbours.
SEARCHED_STORIES = 100_000  # Keeps that search's time linear, and covers all of ROCStories.
MAX_WRONG_ENDINGS = 1000
MAX_POOL_SIZE = 100
REDRAWS = 8  # Of a random ending for a step, while it is true or from the step's own story.
POOLED = ("renamed", "contrary", "antonym", "negated", "lm")  # Generated before training.


@dataclass(frozen=True)
class NegativesConfig:
    random: int = 6
    backward: int = 0
    near: int = 0
    shifted: int = 0
    neighbours: int = 20
    shift_items: int = 100
    renamed: int = 0
    contrary: int = 0
    antonym: int = 0
    negated: int = 0
    lm: int = 0
    shared: int = 0  # Random endings that the stories of a batch have in common.
    fill: bool = True  # Whether random endings stand in for each kind that a story has none of.
    pool_size: int = 4
    writer: str | None = None  # The next-sentence model behind `lm`.

    def __post_init__(self) -> None:
        for kind, count in (self.counts | {"shared": self.shared}).items():
            require(count >= 0, f"negatives.{kind} must not be negative")
        require(
            (not self.shared) <= sum(self.counts.values()) <= MAX_WRONG_ENDINGS,
            f"negatives.{{{','.join(self.counts)}}} must add up to between 1 and "
            f"{MAX_WRONG_ENDINGS}",
        )
        for key, limit in (("pool_size", MAX_POOL_SIZE), ("neighbours", MAX_WRONG_ENDINGS)):
            value = getattr(self, key)
            require(1 <= value <= limit, f"negatives.{key} must be between 1 and {limit}")
        require(
            not self.lm or bool(self.writer),
            "negatives.lm needs a next-sentence model as negatives.writer, such as "
            "models:/next-sentence/1",
        )
        require(self.shift_items > 0, "negatives.shift_items must be above 0")

    @property
    def counts(self) -> dict[str, int]:
        return {kind: getattr(self, kind) for kind in SAMPLERS}


def draw_unlike(groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """For each element, draw `count` indices uniformly from the elements of other groups."""
    order = groups.argsort(kind="stable")
    start = groups[order].searchsorted(groups)[:, None]
    size = groups[order].searchsorted(groups, side="right")[:, None] - start
    require(
        bool((size < len(groups)).all()),
        "wrong endings come from other stories, so at least two must end differently",
    )
    draws = rng.integers(len(groups) - size, size=(len(groups), count))
    chosen: np.ndarray = order[draws + size * (draws >= start)]
    return chosen


class NegativeSampler:
    """Draws wrong endings. Each kind's method returns rows of the table, [stories, count]."""

    def __init__(self, data: ClozeTensors, config: NegativesConfig, seed: int) -> None:
        self.data = data
        self.config = config
        self.seed = seed
        self.fingerprints = data.fingerprints.numpy()
        self.true = data.stories.endings[:, 0].numpy()
        is_whole = data.owners is None
        self.true_steps = None if is_whole else TrueSteps(data.stories, data.fingerprints)

    def for_epoch(self, epoch: int) -> Examples:
        """Return the stories, each with its true ending first and then the wrong ones by kind."""
        if self.data.labelled:
            return self.data.stories
        drawn = [
            SAMPLERS[kind](self, count, seeded_rng(self.seed, kind, epoch))
            for kind, count in self.config.counts.items()
            if count
        ]
        endings = np.hstack([self.true[:, None], *drawn])
        if drawn and (has_none := (endings[:, 1:] == PADDING).all(1)).any():
            endings[has_none, 1] = self.random(1, seeded_rng(self.seed, "fill", epoch))[has_none, 0]
        return Examples(self.data.stories.context, torch.from_numpy(endings))

    def offsets(self) -> Tensor:
        """Return [E, D] to add to the endings' vectors: zero except for the shifted ones."""
        kinds = ["true", *(kind for kind, n in self.config.counts.items() for _ in range(n))]
        zero = torch.zeros(self.data.vectors.shape[1])
        shift = zero if self.data.shift is None else self.data.shift.cpu()
        return torch.stack([shift if kind == "shifted" else zero for kind in kinds])

    def random(self, count: int, rng: np.random.Generator) -> np.ndarray:
        draw = partial(draw_unlike, self.fingerprints[self.true], count, rng)
        others = draw()
        if self.data.owners is None:
            return np.asarray(self.true[others])
        owners = self.data.owners.numpy()
        for _ in range(REDRAWS):
            unfit = self._is_true(self.true[others]) | (owners[others] == owners[:, None])
            if not unfit.any():
                break
            others = np.where(unfit, draw(), others)
        return np.where(self._is_true(self.true[others]), PADDING, self.true[others])

    def backward(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._choose(self.data.stories.context.numpy(), count, rng)

    def near(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if "near" in self.data.pools:  # A scorer of text has no vectors to find them by.
            return self.pooled(count, rng, "near")
        return self._choose(self._near_endings, count, rng)

    def pooled(self, count: int, rng: np.random.Generator, kind: str) -> np.ndarray:
        return self._choose(self.data.pools[kind].numpy(), count, rng)

    def shifted(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.true[:, None].repeat(count, 1)

    def _is_true(self, endings: np.ndarray) -> np.ndarray:
        """Return a mask of the true endings. A step has those of all stories that begin alike."""
        if self.true_steps:
            context = self.data.stories.context
            return self.true_steps.contains(context, torch.from_numpy(endings)).numpy()
        return np.asarray(self.fingerprints[endings] == self.fingerprints[self.true, None])

    def _choose(self, candidates: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw without repeats until a story's candidates run out. With none, see `config.fill`."""
        usable = (candidates != PADDING) & ~self._is_true(candidates)
        usable_first = (rng.random(candidates.shape) + ~usable).argsort(1)
        available = usable.sum(1, keepdims=True)
        columns = np.take_along_axis(usable_first, np.arange(count) % available.clip(min=1), 1)
        drawn = np.take_along_axis(candidates, columns, 1)
        if available.all():
            return drawn
        return np.where(available, drawn, self.random(count, rng) if self.config.fill else PADDING)

    @cached_property
    def _near_endings(self) -> np.ndarray:
        """The endings of the stories whose mean context vector has the highest cosine."""
        vectors, total = self.data.vectors, len(self.true)
        context = self.data.stories.context.to(vectors.device)
        topics = vectors.new_zeros(total, vectors.shape[1])
        for rows, sums in zip(context.split(1024), topics.split(1024), strict=True):
            present = (rows != PADDING)[..., None]
            sums.copy_(functional.normalize((vectors[rows] * present).sum(1)))
        keys = [torch.from_numpy(self.fingerprints[self.true]), self.data.owners]
        groups = torch.stack([key for key in keys if key is not None]).to(vectors.device)
        parts = ceil(total / SEARCHED_STORIES)
        count = min(max(self.config.neighbours, self.config.near), total // parts)
        endings = []
        for part in np.array_split(np.arange(total), parts):
            stories = slice(part[0], part[-1] + 1)
            nearest = _nearest(topics[stories], groups[:, stories], count)
            endings.append(self.true[stories][nearest])
        return np.concatenate(endings)


def _nearest(topics: Tensor, groups: Tensor, count: int) -> np.ndarray:
    """Return the indices of each topic's nearest neighbours that share none of its `groups`."""
    nearest = []
    for block in torch.arange(len(topics)).split(max(1, SIMILARITY_BLOCK // len(topics))):
        similarity = topics[block] @ topics.T
        for keys in groups:  # Its ending and, for a step, its story.
            similarity.masked_fill_(keys[block, None] == keys, -torch.inf)
        nearest.append(similarity.topk(count).indices.cpu())
    return torch.cat(nearest).numpy()


SAMPLERS: dict[str, Callable[[NegativeSampler, int, np.random.Generator], np.ndarray]] = {
    "random": NegativeSampler.random,
    "backward": NegativeSampler.backward,
    "near": NegativeSampler.near,
    "shifted": NegativeSampler.shifted,
    **{kind: partial(NegativeSampler.pooled, kind=kind) for kind in POOLED},
}


def mean_shift(vectors: Tensor, items: Examples, answers: Tensor) -> Tensor:
    """Return the mean, over labelled items, of the wrong endings' vector minus the right one's."""
    right = right_mask(answers, items.endings.shape[1]).float()
    wrong = (items.endings != PADDING).float() - right
    weights = wrong / wrong.sum(1, keepdim=True) - right / right.sum(1, keepdim=True)
    return (weights[..., None] * vectors[items.endings]).sum(1).mean(0)
