"""Base classes of the tasks that learn from a corpus's consecutive sentences."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import torch

from modeling.errors import require
from pipelines.data.corpus import splits
from pipelines.data.corpus.sequences import Item
from pipelines.data.corpus.shards import CorpusConfig
from pipelines.data.corpus.subsets import CorpusSubset
from pipelines.data.overlap import SeenData
from pipelines.data.parsing import Parser
from pipelines.data.readers.contexts import Context, read_contexts
from pipelines.data.readers.options import ReadOptions
from pipelines.data.requests import context_in, read_requests
from pipelines.data.sources import Sources, locate
from pipelines.protocols import Predictor, Row, TaskConfig, Trainer
from pipelines.results import Regime, Result


class CorpusTaskConfig(TaskConfig):
    """The sections that such a task's dataclass must have, with defaults of its own."""

    corpus: CorpusConfig
    split: splits.SplitConfig
    scoring: splits.ScoredItemsConfig

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.columns, self.corpus.language)

    def scored_items(self, part: CorpusSubset, parser: Parser | None) -> list[Item]:
        """Return a split's items: by default unparsed, with one sentence of context."""
        return part.items(self.scoring.limit, 1, None)


class CorpusPredictor(Predictor):
    """A model that is scored on a corpus's sentences, and whose requests are contexts."""

    config: CorpusTaskConfig

    @property
    def parser(self) -> Parser | None:
        return None

    def _evaluate(self, source: str, split: str, score_seen: bool, seen: SeenData) -> Result:
        configs = self.config.corpus, self.config.split, self.config.scoring
        split, part, summary = splits.part_to_evaluate(
            source, split, configs, seen, score_seen, self.config.columns
        )
        result = Result(summary)
        self.add_scores(result, split, self.config.scored_items(part, self.parser))
        part.score_files(result, split, self.config.selection_metrics[0])
        return result

    def predict_file(self, source: str) -> Iterator[Row]:
        return self._answers(read_contexts(locate(source, "test"), self.config.read_options))

    def predict(self, requests: Iterable[Mapping[str, Any]]) -> Iterator[Row]:
        return self._answers(read_requests(requests, context_in, self.config.read_options))

    @abstractmethod
    def add_scores(self, result: Result, split: str, items: Sequence[Item]) -> None: ...

    @abstractmethod
    def _answers(self, contexts: Iterator[Context]) -> Iterator[Row]: ...


ConfigT = TypeVar("ConfigT", bound=CorpusTaskConfig)
PredictorT = TypeVar("PredictorT", bound=CorpusPredictor)


class CorpusTrainer(Trainer[ConfigT, PredictorT]):
    """Splits the corpus by document. `start` is the model to continue, if any."""

    parser: Parser | None = None

    def __init__(
        self, config: ConfigT, sources: Sources, device: torch.device, start: PredictorT | None
    ) -> None:
        require(not config.scoring.split, "scoring.split is for `evaluate`; leave it out")
        self.config, self.device, self.start = config, device, start
        seen, limit = start.seen if start else SeenData(), config.scoring.limit
        self.splits = splits.make_splits(
            sources, config.corpus, config.split, limit, seen, config.columns
        )
        self.summary, self.revisions = self.splits.summary, {}

    def score(self, predictor: PredictorT) -> Result:
        result = Result(self.summary)
        for split, items in self._items.items():
            predictor.add_scores(result, split, items)
            self.splits.scored[split].score_files(result, split, self.config.selection_metrics[0])
        return result

    @cached_property
    def _items(self) -> dict[str, list[Item]]:
        parts = self.splits.scored.items()
        return {split: self.config.scored_items(part, self.parser) for split, part in parts}

    def _checkpoint_items(self) -> list[Item]:
        return self.splits.scored["valid"].sample(self._items["valid"], splits.CHECKPOINT_ITEMS)

    def _count_documents(self) -> None:
        for split, items in self._items.items():
            self.summary.counts[f"{split}_documents"] = len({item.document for item in items})

    def _provenance(self, learns: bool = True) -> tuple[SeenData, Regime]:
        """Return what the trained model has seen, and its regime. Both include `start`'s."""
        seen = [self.splits.seen] if learns else []
        regimes = [self.splits.train.corpus.regime] if learns else []
        if self.start:
            seen.append(self.start.seen)
            regimes.append(self.start.training_regime)
        return SeenData.join(seen), Regime.joint(*regimes)
