"""Candidates for each story's negatives, written by rule from the stories alone."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import islice

from modeling.seeds import seeded_rng
from pipelines.data.fingerprints import fingerprint
from pipelines.tasks.cloze.pools.neighbours import nearest_by_words
from pipelines.tasks.cloze.pools.renaming import Characters, rename_characters
from pipelines.tasks.cloze.pools.reversal import antonym_edits, negation_edits
from pipelines.tasks.cloze.pools.words import WORD, WordStatistics, sentiment
from pipelines.tasks.cloze.steps import Steps

NEIGHBOURS = 100  # More than a pool takes, since some endings cannot be used.

Pool = list[list[str]]


class NegativeGenerator:
    """Has a method for each kind of negative, which returns up to `size` for each example.

    Neighbours and characters are found once for a whole story, however many steps it has.
    """

    def __init__(self, steps: Steps) -> None:
        self.steps, self.stories, self.examples = steps, steps.stories, steps.examples

    def near(self, size: int) -> Pool:
        nearest = nearest_by_words(self._context_words, [None] * len(self.stories), size)
        endings = (
            [self.steps.counterpart(example, other) for other in nearest[story]]
            for example, story in enumerate(self.steps.owners)
        )
        return self.select(endings, size)

    def renamed(self, size: int) -> Pool:
        return self._renamed_neighbours(size, lambda true, other: True)

    def contrary(self, size: int) -> Pool:
        sign = cache(sentiment)
        return self._renamed_neighbours(size, lambda true, other: sign(true) * sign(other) < 0)

    def antonym(self, size: int) -> Pool:
        rng = seeded_rng(0, "antonyms")
        edits = (antonym_edits(example.ending, rng, size) for example in self.examples)
        return self.select(edits, size)

    def negated(self, size: int) -> Pool:
        edits = (negation_edits(example.ending, self._statistics) for example in self.examples)
        return self.select(edits, size)

    def _renamed_neighbours(self, size: int, accept: Callable[[str, str], bool]) -> Pool:
        def candidates(example: int) -> Iterable[str | None]:
            story, true = self.steps.owners[example], self.examples[example].ending
            for other in self._neighbours[story]:
                if accept(true, ending := self.steps.counterpart(example, other)):
                    yield rename_characters(ending, characters[other], characters[story])

        characters = self._characters
        return self.select(map(candidates, range(len(self.examples))), size)

    def select(self, candidates: Iterable[Iterable[str | None]], size: int) -> Pool:
        """Keep each example's first `size` candidates that differ from its true ending."""
        pool = []
        for example, texts in zip(self.examples, candidates, strict=True):
            true_key = fingerprint(example.ending)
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
