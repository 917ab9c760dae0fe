"""The cloze predictor: a scorer and its pretrained parts, from the text of items to choices."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from modeling.cloze.examples import Examples
from modeling.cloze.objective import AnyScorer
from modeling.cloze.ties import tie_equal_endings
from modeling.errors import UserError
from modeling.files import save_tensors
from pipelines.data.answers import answer_to
from pipelines.data.groups import groups_of
from pipelines.data.overlap import SeenData
from pipelines.data.readers import ReadOptions, read_records
from pipelines.data.readers.options import BadRow
from pipelines.data.records import ClozeItem
from pipelines.data.requests import chunks, cloze_item_in, read_requests
from pipelines.data.sources import locate, notes_on, require_stories
from pipelines.output_cache import cached_outputs
from pipelines.protocols import Predictor, Row, StoredModel
from pipelines.results import DataSummary, Regime, Result
from pipelines.store.model_folder import WEIGHTS
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.base import ClozeFamily
from pipelines.tasks.cloze.families.registry import family_for
from pipelines.tasks.cloze.items import SAMPLED_NOTE, LabelledItems
from pipelines.tasks.cloze.scoring import add_scores
from pipelines.tasks.cloze.steps import at_every_step
from pipelines.tasks.cloze.table import SentenceTable

if TYPE_CHECKING:
    from mlflow.models import ModelSignature


@dataclass(frozen=True)
class ClozePredictor(Predictor):
    task: ClassVar[str] = "cloze"
    output_field: ClassVar[str] = "choice"
    example: ClassVar[Row] = {
        "context": ["Eva ran a race.", "She led all the way."],
        "endings": ["She came last.", "She won."],
    }

    config: ClozeConfig
    training_regime: Regime
    family: ClozeFamily
    scorer: AnyScorer
    own_seen: SeenData
    temperature: float = 1.0

    @classmethod
    def load(cls, config: ClozeConfig, stored: StoredModel) -> Self:
        folder, header = stored.folder, stored.header
        family = family_for(config).load(config, stored)
        scorer = family.scorer(config, load_file(folder / WEIGHTS))
        regime, seen = Regime(header["regime"]), SeenData.load(folder)
        return cls(config, regime, family, scorer, seen, header["temperature"])

    @classmethod
    def load_ready(
        cls, config: ClozeConfig, temperature: float, device: torch.device, use_cache: bool
    ) -> Self:
        """Build the predictor of a configuration that needs no training."""
        family = family_for(config).find(config, device, use_cache)
        config = family.as_scored(family.pin(config))
        scorer = family.scorer(config, {})
        return cls(config, family.regime, family, scorer, SeenData(), temperature)

    def save(self, folder: Path, self_contained: bool, bundle: bool = False) -> dict[str, Any]:
        save_tensors(folder / WEIGHTS, self.scorer.state_dict())
        self.own_seen.save(folder)
        return self.family.save(folder, self_contained, bundle) | {"temperature": self.temperature}

    @property
    def requirements(self) -> list[str]:
        return self.family.requirements

    @property
    def regime(self) -> Regime:
        return self.training_regime

    @property
    def seen(self) -> SeenData:
        return SeenData.join([self.own_seen, self.family.seen])

    def _evaluate(
        self, source: str, split: str, score_seen: bool, seen: SeenData, by: str | None
    ) -> Result:
        options = replace(self.config.read_options, keep_columns=bool(by))
        labelled = LabelledItems.read(source, split, options)
        summary = DataSummary(notes=notes_on(source))
        overlap = labelled.overlap(seen)
        split = overlap.split_for(split, summary, score_seen)
        labelled = labelled.unseen(overlap, split, summary, score_seen)
        summary.datasets[split] = labelled.dataset
        if labelled.sampled:
            summary.notes.append(SAMPLED_NOTE)
        if self.config.stories.every_step:
            labelled = at_every_step(labelled, split, summary)
        groups = groups_of(by, (item.columns for item in labelled.items), source) if by else []
        self.family.fill_cache(SentenceTable(labelled.items).sentences)
        result = Result(summary, regime=self.regime)
        self.score_split(result, split, labelled.items)
        if by:
            result.score_groups(split, "accuracy", by, groups, result.outputs[split].accuracy_of)
        return result

    def score_split(self, result: Result, split: str, items: Sequence[ClozeItem]) -> None:
        add_scores(result, split, items, self.logits(items))

    def logits(self, items: Sequence[ClozeItem]) -> Tensor:
        """Return calibrated logits, [items, E], with minus infinity where an item has fewer."""
        rows = cached_outputs(
            self.family.cache_key,
            lambda new: [row for _, scores in self._chunk_logits(new) for row in scores],
            items,
            torch.tensor,
            lambda item: (item.context, item.sentences),
        )
        rows = [row[: len(item.endings)] for row, item in zip(rows, items, strict=True)]
        return pad_sequence(rows, batch_first=True, padding_value=-torch.inf) / self.temperature

    def raw_logits(self, table: Any, examples: Examples) -> Tensor:
        """Return the logits before the temperature divides them."""
        return tie_equal_endings(self.scorer.score(table, examples), examples.endings)

    def predict_file(self, source: str, bad_rows: list[BadRow] | None = None) -> Iterator[Row]:
        options = replace(self.config.read_options, keep_columns=True, bad_rows=bad_rows)
        return self._choices(_read_items(source, options))

    def predict(self, requests: Iterable[Mapping[str, Any]]) -> Iterator[Row]:
        return self._choices(read_requests(requests, cloze_item_in, self.config.read_options))

    def signature(self) -> "ModelSignature":
        from mlflow.models import ModelSignature
        from mlflow.types import ColSpec, DataType, Schema
        from mlflow.types.schema import Array

        outputs = [
            ColSpec(DataType.long, "choice"),
            ColSpec(Array(DataType.double), "probabilities"),
            ColSpec(Array(DataType.double), "scores"),
        ]
        return ModelSignature(outputs=Schema([*outputs]))

    def _choices(self, items: Iterable[ClozeItem]) -> Iterator[Row]:
        for chunk, scores in self._chunk_logits(items):
            probabilities = (scores / self.temperature).double().softmax(1)
            columns = scores.argmax(1).tolist(), probabilities.tolist(), scores.tolist()
            for item, choice, probs, raw in zip(chunk, *columns, strict=True):
                answer = {
                    "choice": choice + 1,
                    "ending": item.endings[choice],
                    "probabilities": probs[: len(item.endings)],
                    "scores": raw[: len(item.endings)],
                }
                yield answer_to(item, answer)

    def _chunk_logits(self, items: Iterable[ClozeItem]) -> Iterator[tuple[list[ClozeItem], Tensor]]:
        for chunk in chunks(items):
            table = SentenceTable(chunk)
            yield chunk, self.raw_logits(self.family.table(table.sentences), table.examples(chunk))


def _read_items(source: str, options: ReadOptions) -> Iterator[ClozeItem]:
    require_stories(source)
    for record in read_records(locate(source, "test"), options):
        if not isinstance(record, ClozeItem):
            raise UserError(
                f"{source} holds whole stories; give items with endings to choose from, or to "
                "score one ending, a list of one as `endings`. If a column has another name, "
                "give it as --columns.endings"
            )
        yield record
