"""Attention maps of the LSTMs, for the report."""

from dataclasses import replace
from typing import NamedTuple

from modeling.seeds import seeded_rng
from modeling.seq2seq.decoding import DecodingConfig
from modeling.text.batches import Pairs, Spans
from pipelines.data.corpus.sequences import Item, Sentence
from pipelines.tasks.next.families.lstm import LstmModel


class AttentionMap(NamedTuple):
    source: list[str]  # As the network reads it, with `<unk>` and the marks that close things.
    output: list[str]
    weights: list[list[float]]  # For each token of the output, over the source.


def attention_map(
    model: LstmModel, item: Item, prediction: Sentence, decoding: DecodingConfig
) -> AttentionMap | None:
    """Return the first network's attention as it writes `prediction`. No other has any."""
    stage, *later = model.system.stages
    if later:  # What it wrote for the next network was not kept.
        rng = seeded_rng(decoding.seed, "sampling")
        single = replace(decoding, consensus=0, n_best=1) if decoding.consensus else decoding
        prediction = model.run_stage(stage, [item.context], single, rng)[0][0].sentence
    source = stage.source.encode(item.context, model.vocabularies)
    # An output that reached the limit never wrote its closing mark.
    output = stage.target.encode([prediction], model.vocabularies)[: decoding.max_tokens]
    if not output:
        return None
    network = model.networks[stage.name].eval()
    batch = Pairs(Spans.of([source]), Spans.of([output])).batch(network.device)
    if (weights := network.attention_weights(batch)) is None:
        return None
    return AttentionMap(
        model.vocabularies[stage.source.kind].labels(source),
        model.vocabularies[stage.target.kind].labels(output),
        weights.tolist(),
    )
