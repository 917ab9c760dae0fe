"""Candidates for each story's wrong endings, written from the stories alone."""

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

SEARCHED = 100  # Neighbours, of which some have an ending that will not do.

Pool = list[list[str]]


class NegativeGenerator:
    def __init__(self, stories: Sequence[Story]) -> None:
        self.stories = stories

    def near(self, size: int) -> Pool:
        nearest = nearest_by_words(self._topics, [None] * len(self.stories), size)
        return self.usable(([self.stories[one].ending for one in some] for some in nearest), size)

    def renamed(self, size: int) -> Pool:
        return self._retold(size, lambda story, other: True)

    def contrary(self, size: int) -> Pool:
        tones = [sentiment(story.ending) for story in self.stories]
        return self._retold(size, lambda story, other: tones[story] * tones[other] < 0)

    def antonym(self, size: int) -> Pool:
        rng = seeded_rng(0, "antonyms")
        return self.usable((antonym_edits(one.ending, rng, size) for one in self.stories), size)

    def negated(self, size: int) -> Pool:
        return self.usable((negation_edits(one.ending, self._usage) for one in self.stories), size)

    def _retold(self, size: int, suits: Callable[[int, int], bool]) -> Pool:
        def candidates(story: int) -> Iterable[str | None]:
            for other in self._kindred[story]:
                if suits(story, other):
                    yield rename_characters(self.stories[other].ending, casts[other], casts[story])

        casts = self._casts
        return self.usable(map(candidates, range(len(self.stories))), size)

    def usable(self, candidates: Iterable[Iterable[str | None]], size: int) -> Pool:
        pool = []
        for story, some in zip(self.stories, candidates, strict=True):
            true = fingerprint(story.ending)
            pool.append(
                list(islice((one for one in some if one and fingerprint(one) != true), size))
            )
        return pool

    @cached_property
    def _usage(self) -> WordStatistics:
        return WordStatistics(sentence for story in self.stories for sentence in story.sentences)

    @cached_property
    def _casts(self) -> list[Characters]:
        return [Characters.of(story.sentences, self._usage) for story in self.stories]

    @cached_property
    def _topics(self) -> list[list[str]]:
        return [
            [
                word.lower()
                for word in WORD.findall(" ".join(story.context))
                if word not in cast.names
            ]
            for story, cast in zip(self.stories, self._casts, strict=True)
        ]

    @cached_property
    def _kindred(self) -> list[list[int]]:
        return nearest_by_words(self._topics, [cast.kin for cast in self._casts], SEARCHED)
