"""Real transformers of the three layouts, tiny and with random weights."""

import torch

from modeling.hf.backbones import Backbone
from tests.support import CPU, FIXTURES

SIZES = {
    "vocab_size": 58,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.3,
}
NLI_LABELS = ("contradiction", "entailment", "neutral")
DEBERTA_V3 = {
    "relative_attention": True,
    "position_buckets": 128,
    "pos_att_type": ["p2c", "c2p"],
    "share_att_key": True,
    "position_biased_input": False,
    "pooler_hidden_size": 16,
}


def write_backbone(folder, kind, labels=()):
    """`kind` is bert, roberta, deberta-v2 or llama. Their tokens are letters.

    With `labels` it is a classifier.
    """
    import transformers as hf
    from transformers import AutoTokenizer

    torch.manual_seed(0)
    more = DEBERTA_V3 if kind == "deberta-v2" else {}
    more = more | ({"id2label": dict(enumerate(labels))} if labels else {})
    config = hf.AutoConfig.for_model(kind, **SIZES, pad_token_id=0, **more)
    bare = hf.AutoModelForCausalLM if kind == "llama" else hf.AutoModel
    auto_class = hf.AutoModelForSequenceClassification if labels else bare
    auto_class.from_config(config).save_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(FIXTURES / "v1/encoder", bos_token="[CLS]")
    if kind != "bert":
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    tokenizer.save_pretrained(folder)
    return str(folder)


def tiny_transformer(folder, kind, device=CPU):
    return Backbone.find(write_backbone(folder, kind), device).load(causal=kind == "llama")
