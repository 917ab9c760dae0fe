"""The next-sentence predictor: a model with its tokeniser and parser, from text to answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import torch
from safetensors.torch import load_file

from modeling.encoders.recurrent import RecurrentEncoder
from modeling.errors import require
from modeling.seq2seq.decoding import FRESH_SEED
from pipelines.data.corpus.sequences import TEXT, Item
from pipelines.data.overlap import SEEN_FILE, SeenData
from pipelines.data.parsing import Parser
from pipelines.data.readers.contexts import Context
from pipelines.data.tokenizer import Tokenizer
from pipelines.embedding.sentence_encoder import SentenceEncoder
from pipelines.protocols import Predictor, Row, StoredModel, TextPredictor
from pipelines.results import Regime, Result
from pipelines.store.model_folder import save_model
from pipelines.store.model_parser import ModelParser
from pipelines.tasks.corpus_task import CorpusPredictor
from pipelines.tasks.next.answers import OPTIONAL_FIELDS, answers, max_decoded_tokens
from pipelines.tasks.next.config import NextConfig
from pipelines.tasks.next.families.base import NextModel
from pipelines.tasks.next.families.language_model import LanguageModel
from pipelines.tasks.next.families.lstm import LstmModel
from pipelines.tasks.next.families.registry import family_for
from pipelines.tasks.next.likelihood import Likelihood
from pipelines.tasks.next.preprocessor import Preprocessor
from pipelines.tasks.next.reranker import load_reranker
from pipelines.tasks.next.scoring import Evaluator
from pipelines.tasks.next.writer import Writer

if TYPE_CHECKING:
    from mlflow.models import ModelSignature

RERANKER_FOLDER = "reranker"


@dataclass(frozen=True)
class NextPredictor(CorpusPredictor, TextPredictor):
    task: ClassVar[str] = "next"
    example: ClassVar[Row] = {"context": ["She moved to the city in the spring."]}

    config: NextConfig
    device: torch.device
    model: NextModel
    model_parser: ModelParser
    own_seen: SeenData
    boilerplate: np.ndarray  # Keys of the sentence templates that recur in the training data.
    training_regime: Regime = Regime.STORIES_ONLY
    reranker: Predictor | None = None

    @classmethod
    def load(cls, config: NextConfig, stored: StoredModel) -> Self:
        folder, header, device, _ = stored
        model, seen = family_for(config).load(config, stored), SeenData.load(folder)
        boilerplate = load_file(folder / SEEN_FILE)["boilerplate"].numpy().copy()
        parser = ModelParser.load(config.parser, config.corpus.language, stored)
        # Whoever names another reranker gets that one.
        is_packed = header.get("reranker") == config.rerank.model
        packed_reranker = folder / RERANKER_FOLDER if is_packed else None
        reranker = load_reranker(config.rerank, device, packed_reranker)
        regime = Regime(header["learnt_from"])
        return cls(config, device, model, parser, seen, boilerplate, regime, reranker)

    @classmethod
    def load_ready(
        cls, config: NextConfig, temperature: float, device: torch.device, use_cache: bool
    ) -> Self:
        """Build the predictor of a language model as it was pretrained."""
        model = LanguageModel.initial(config, None)
        model.transformer.to(device)
        boilerplate, regime = np.empty(0, np.int64), Regime.ZERO_SHOT
        config, reranker = model.pin(config), load_reranker(config.rerank, device)
        parser = ModelParser(config.parser, config.corpus.language, device)
        return cls(config, device, model, parser, SeenData(), boilerplate, regime, reranker)

    def save(self, folder: Path, self_contained: bool, bundle: bool = False) -> dict[str, Any]:
        header = self.model.save(folder, self_contained, bundle)
        self.own_seen.save(folder, {"boilerplate": self.boilerplate})
        header |= {"parsed_by": None, "learnt_from": self.training_regime}
        if self.model_parser.parsed_by or self.model.system.reads_events:
            header |= self.model_parser.save(folder, self_contained, bundle)
        if self.reranker:
            save_model(self.reranker, folder / RERANKER_FOLDER, self_contained, bundle)
            header["reranker"] = self.config.rerank.model
        return header

    @property
    def seen(self) -> SeenData:
        parts = [self.reranker.seen] if self.reranker else []
        return SeenData.join([self.own_seen, *parts])

    @property
    def can_score(self) -> bool:
        return self.model.system.can_score

    @property
    def output_field(self) -> str:
        return self.model.system.writes

    def max_decoded_tokens(self, request: Row) -> int:
        return max_decoded_tokens(self.config, request)

    @property
    def requirements(self) -> list[str]:
        parsers = [self.config.parser.name] if self.model.system.reads_events else []
        of_reranker = self.reranker.requirements if self.reranker else []
        return ["spacy", *parsers, *self.model.requirements, *of_reranker]

    @property
    def is_ready(self) -> bool:
        return not self.model.system.reads_events or self.model_parser.is_ready

    @property
    def parser(self) -> Parser:
        """The parser of its input or, with no check against the training's, of its scored text."""
        reads_events = self.model.system.reads_events
        return self.model_parser.parser if reads_events else self.model_parser.unchecked

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.config.corpus.language)

    @property
    def writer(self) -> Writer:
        config, parser = self.config, self.parser if self.model.system.reads_events else None
        limits = config.corpus.max_tokens, config.system.context
        return Writer(
            self.model, Preprocessor(self.tokenizer, *limits, parser), self.device, self.reranker
        )

    @property
    def sentence_encoder(self) -> SentenceEncoder | None:
        """The encoder of its first LSTM, if that reads text."""
        model, corpus, stages = self.model, self.config.corpus, self.model.system.stages
        if not (isinstance(model, LstmModel) and stages and stages[0].source is TEXT):
            return None
        network = model.networks[stages[0].name]
        encoder = RecurrentEncoder(network.source_embedding, [network.encoder])
        vocabulary = model.vocabularies["text"]
        return SentenceEncoder(corpus.language, corpus.max_tokens, vocabulary, encoder)

    @property
    def context_parser(self) -> str | None:
        return self.parser.identity if self.model.system.reads_events else None

    def check_has_likelihood(self) -> None:
        require(
            self.model.system.has_likelihood,
            f"{self.config.system.name} is a baseline, which gives sentences no probability; "
            "use a model such as next/t1-t2 or next/language-model",
        )

    def log_likelihoods(
        self, contexts: Sequence[Sequence[str]], endings: Sequence[Sequence[str]]
    ) -> list[list[Likelihood]]:
        self.check_has_likelihood()
        contexts = [context[-self.config.system.context :] for context in contexts]
        as_written = self.writer.preprocessor.as_written
        return self.model.log_likelihoods(as_written(contexts), as_written(endings))

    def score_split(self, result: Result, split: str, items: Sequence[Item]) -> None:
        evaluator = Evaluator(self.writer, self.config, self.boilerplate, self.parser)
        evaluator.add_to(result, split, items)
        system = self.model.system
        if system.networks and not system.learns and not len(self.boilerplate):
            # With no training text to show what is boilerplate, this would only repeat the whole.
            result.scores[split].pop("strict_bleu_without_boilerplate", None)

    def for_request(self, params: Mapping[str, Any]) -> Self:
        decoding = self.config.decoding.for_request(params)
        predictor = replace(self, config=replace(self.config, decoding=decoding))
        vars(predictor)["tokenizer"] = self.tokenizer  # A cached property, which is slow to load.
        return predictor

    def signature(self) -> "ModelSignature":
        from mlflow.models import ModelSignature
        from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
        from mlflow.types.schema import AnyType

        writes = self.model.system.writes
        outputs = [
            ColSpec(DataType.string if writes == "text" else AnyType(), writes),
            ColSpec(DataType.double, "score", required=False),
            *(ColSpec(AnyType(), name, required=False) for name in OPTIONAL_FIELDS),
        ]
        types = {bool: DataType.boolean, int: DataType.long, float: DataType.double}
        defaults = asdict(self.config.decoding) | {"seed": FRESH_SEED}
        params = [ParamSpec(key, types[type(value)], value) for key, value in defaults.items()]
        return ModelSignature(outputs=Schema([*outputs]), params=ParamSchema(params))

    def _answers(self, contexts: Iterator[Context]) -> Iterator[Row]:
        return answers(self.writer, self.config, contexts)
