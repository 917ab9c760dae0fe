"""The family behind each kind of cloze model."""

from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.base import ClozeFamily
from pipelines.tasks.cloze.families.cross_encoder import CrossEncoderFamily
from pipelines.tasks.cloze.families.entailment import EntailmentFamily
from pipelines.tasks.cloze.families.language_model import LanguageModelFamily
from pipelines.tasks.cloze.families.next_model import NextModelFamily
from pipelines.tasks.cloze.families.ngrams import NgramFamily
from pipelines.tasks.cloze.families.vectors import VectorFamily

# By the `input_type` of the kinds in `modeling.cloze.config.KINDS`.
FAMILIES: dict[str, type[ClozeFamily]] = {
    "vectors": VectorFamily,
    "n-grams": NgramFamily,
    "encoder": CrossEncoderFamily,
    "entailment": EntailmentFamily,
    "language-model": LanguageModelFamily,
    "next-model": NextModelFamily,
}


def family_for(config: ClozeConfig) -> type[ClozeFamily]:
    return FAMILIES[config.model.traits.input_type]
