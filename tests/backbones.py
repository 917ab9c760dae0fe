"""Real transformers of the three layouts, tiny and with random weights."""

import torch

from modeling.backbones import Backbone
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


def write_backbone(folder, kind):
    """`kind` is bert, roberta or llama. Their tokens are letters."""
    from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SIZES, pad_token_id=0)
    (AutoModelForCausalLM if kind == "llama" else AutoModel).from_config(config).save_pretrained(
        folder
    )
    tokenizer = AutoTokenizer.from_pretrained(FIXTURES / "v1/encoder", bos_token="[CLS]")
    if kind != "bert":
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    tokenizer.save_pretrained(folder)
    return str(folder)


def tiny_transformer(folder, kind, device=CPU):
    return Backbone.find(write_backbone(folder, kind), device).load(causal=kind == "llama")
