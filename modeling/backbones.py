"""Pretrained transformers that read text themselves, as they are or to be fine-tuned."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from modeling.errors import require
from modeling.pretrained import Pretrained, hide_loading_bar

MAX_TOKENS = 2048  # Attention's memory grows with the square, whatever a backbone allows.


@dataclass(frozen=True)
class BackboneConfig:
    name: str | None = None
    layers: int | None = None  # Keep only so many, from the bottom.
    frozen_layers: int = 0

    def __post_init__(self) -> None:
        require(self.layers is None or self.layers > 0, "backbone.layers must be above 0")
        require(self.frozen_layers >= 0, "backbone.frozen_layers must not be negative")


class Transformer(nn.Module):
    """A Hugging Face model with its tokeniser. It needs no file, so it can go to a worker."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer
        # RoBERTa and its kin number positions from after their padding token.
        embeddings = getattr(model.base_model, "embeddings", None)
        has_table = hasattr(embeddings, "position_embeddings")
        self.first_position = getattr(embeddings, "padding_idx", -1) + 1 if has_table else 0
        positions = getattr(model.config, "max_position_embeddings", MAX_TOKENS)
        self.max_tokens: int = min(positions - self.first_position, MAX_TOKENS)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """A text that spells a special token, such as </s>, stays text."""
        found: list[list[int]] = self.tokenizer(
            list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
        )["input_ids"]
        return found

    def next_token_logits(self, states: Tensor) -> Tensor:
        """Of a causal model, from only those of its last states that are needed."""
        logits: Tensor = self.model.get_output_embeddings()(states).float()
        return logits

    def prepare_for_training(self, frozen_layers: int, dropout: float) -> None:
        """Only the layers above the frozen ones learn: most words are met too seldom to."""
        count = self.model.config.num_hidden_layers
        lists = [part for part in self.modules() if isinstance(part, nn.ModuleList)]
        layers = next((part for part in lists if len(part) == count), None)
        require(layers is not None, "this backbone has no stack of layers, so it cannot be tuned")
        assert layers
        require(
            frozen_layers < count,
            f"backbone.frozen_layers must be below {count}, the backbone's number of layers",
        )
        self.requires_grad_(False)
        layers[frozen_layers:].requires_grad_(True)
        learning = set(layers[frozen_layers:].modules())
        for part in self.modules():
            share = dropout if part in learning else 0.0
            if isinstance(part, nn.Dropout):
                part.p = share
            elif isinstance(getattr(part, "attention_dropout", None), float):
                vars(part)["attention_dropout"] = share  # The only dropout of Llama and its kin.

    def save(self, folder: Path) -> None:
        hide_loading_bar()
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


class Backbone(Pretrained):
    role = "backbone"

    def load(self, causal: bool, layers: int | None = None) -> Transformer:
        """A causal one comes with the layer that predicts the next token."""
        from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoTokenizer
        from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

        with self.loading() as (place, revision), _quietly():
            config = AutoConfig.from_pretrained(place, revision=revision)
            reads_both_ways = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES
            wanted = "a causal language model" if causal else "an encoder"
            example = "HuggingFaceTB/SmolLM2-135M" if causal else "FacebookAI/roberta-base"
            require(
                not config.is_encoder_decoder and reads_both_ways != causal,
                f"{self.name} is a {config.model_type} model, and backbone.name must be {wanted} "
                f"here, such as {example}",
            )
            if layers:
                require(
                    layers <= config.num_hidden_layers,
                    f"backbone.layers is {layers}, and {self.name} has {config.num_hidden_layers}",
                )
                config.num_hidden_layers = layers
                if getattr(config, "layer_types", None):
                    config.layer_types = config.layer_types[:layers]
            kind: Any = AutoModelForCausalLM if causal else AutoModel
            model, found = kind.from_pretrained(
                place,
                revision=revision,
                config=config,
                dtype=torch.float32,
                output_loading_info=True,
            )
            # The pooler is not used, and masked language models come without one.
            missing = sorted(key for key in found["missing_keys"] if "pooler" not in key)
            require(not missing, f"{self.name} lacks weights, such as {', '.join(missing[:3])}")
            tokenizer = AutoTokenizer.from_pretrained(place, revision=revision)
        transformer = Transformer(model, tokenizer).eval()
        require(
            not causal or _has_plain_head(transformer),
            f"{self.name} rescales its logits, which is not supported; name another backbone",
        )
        return transformer.to(self.device)


@torch.no_grad()
def _has_plain_head(transformer: Transformer) -> bool:
    tokens = torch.tensor(transformer.tokens(["It began to rain."]))
    states = transformer.model.base_model(tokens).last_hidden_state
    expected = transformer.model(tokens).logits
    return torch.allclose(transformer.next_token_logits(states), expected, atol=1e-3)


@contextmanager
def _quietly() -> Iterator[None]:
    """The library would list every weight of the layers and heads that are left out on purpose."""
    from transformers.utils import logging

    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
