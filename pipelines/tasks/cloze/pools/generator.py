"""Candidates for each story's negatives, written by rule from the stories alone."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice

from modeling.seeds import seeded_rng
from pipelines.data.fingerprints import fingerprint
from pipelines.data.records import Story
from pipelines.tasks.cloze.pools.neighbours import nearest_by_words
from pipelines.tasks.cloze.pools.renaming import Characters, rename_characters
from pipelines.tasks.cloze.pools.reversal import antonym_edits, negation_edits
from pipelines.tasks.cloze.pools.words import WORD, WordStatistics, sentiment

NEIGHBOURS = 100  # More than a pool takes, since some endings cannot be used.

Pool = list[list[str]]


class NegativeGenerator:
    """Has a method for each kind of negative, which returns up to `size` for each story."""

    def __init__(self, stories: Sequence[Story]) -> None:
        self.stories = stories

    def near(self, size: int) -> Pool:
        nearest = nearest_by_words(self._context_words, [None] * len(self.stories), size)
        return self.select(([self.stories[row].ending for row in rows] for rows in nearest), size)

    def renamed(self, size: int) -> Pool:
        return self._renamed_neighbours(size, lambda story, other: True)

    def contrary(self, size: int) -> Pool:
        signs = [sentiment(story.ending) for story in self.stories]
        return self._renamed_neighbours(size, lambda story, other: signs[story] * signs[other] < 0)

    def antonym(self, size: int) -> Pool:
        rng = seeded_rng(0, "antonyms")
        edits = (antonym_edits(story.ending, rng, size) for story in self.stories)
        return self.select(edits, size)

    def negated(self, size: int) -> Pool:
        edits = (negation_edits(story.ending, self._statistics) for story in self.stories)
        return self.select(edits, size)

    def _renamed_neighbours(self, size: int, accept: Callable[[int, int], bool]) -> Pool:
        def candidates(story: int) -> Iterable[str | None]:
            for other in self._neighbours[story]:
                if accept(story, other):
                    ending = self.stories[other].ending
                    yield rename_characters(ending, characters[other], characters[story])

        characters = self._characters
        return self.select(map(candidates, range(len(self.stories))), size)

    def select(self, candidates: Iterable[Iterable[str | None]], size: int) -> Pool:
        """Keep each story's first `size` candidates that differ from its true ending."""
        pool = []
        for story, texts in zip(self.stories, candidates, strict=True):
            true_key = fingerprint(story.ending)
            wrong = (text for text in texts if text and fingerprint(text) != true_key)
            pool.append(list(islice(wrong, size)))
        return pool

    @cached_property
    def _statistics(self) -> WordStatistics:
        return WordStatistics(sentence for story in self.stories for sentence in story.sentences)

    @cached_property
    def _characters(self) -> list[Characters]:
        return [Characters.of(story.sentences, self._statistics) for story in self.stories]

    @cached_property
    def _context_words(self) -> list[list[str]]:
        contexts = (WORD.findall(" ".join(story.context)) for story in self.stories)
        return [
            [word.lower() for word in words if word not in characters.names]
            for words, characters in zip(contexts, self._characters, strict=True)
        ]

    @cached_property
    def _neighbours(self) -> list[list[int]]:
        groups = [characters.agreement for characters in self._characters]
        return nearest_by_words(self._context_words, groups, NEIGHBOURS)
