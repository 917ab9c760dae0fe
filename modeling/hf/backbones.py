"""Pretrained transformers over raw text, frozen or to be fine-tuned."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import torch
from torch import Tensor, nn

from modeling.errors import UserError, is_out_of_memory, require
from modeling.hf.architectures import can_pad, can_share_context
from modeling.hf.deberta import streamline_deberta
from modeling.hf.pretrained import NO_HUB_KERNELS, Pretrained, hide_loading_bar
from modeling.hf.tokenizers import PROBE, ensure_decoder, start_token, token_ids, word_separator
from modeling.kernels import limit_kernel_caches

if TYPE_CHECKING:
    from transformers import PretrainedConfig

MAX_TOKENS = 2048  # Attention's memory grows with the square, whatever a backbone allows.
POSITION_LIMITS = ("max_position_embeddings", "max_seq_len")  # The second is MPT's.


@dataclass(frozen=True)
class BackboneConfig:
    name: str | None = None
    layers: int | None = None  # Keep only so many, from the bottom.
    frozen_layers: int = 0
    int8: bool | Literal["auto"] = False

    def __post_init__(self) -> None:
        require(self.layers is None or self.layers > 0, "backbone.layers must be above 0")
        require(self.frozen_layers >= 0, "backbone.frozen_layers must not be negative")


class Transformer(nn.Module):
    """A Hugging Face model with its tokeniser. It needs no file, so it can go to a worker."""

    def __init__(self, model: Any, tokenizer: Any, causal: bool) -> None:
        super().__init__()
        self.model, self.tokenizer, self.causal = model, tokenizer, causal
        ensure_decoder(tokenizer)
        self.start_token, self.word_separator = start_token(tokenizer), word_separator(tokenizer)
        self.arguments = frozenset(inspect.signature(model.forward).parameters)
        # RoBERTa and its kin number positions from after their padding token.
        embeddings = getattr(model.base_model, "embeddings", None)
        has_table = hasattr(embeddings, "position_embeddings")
        self.first_position = getattr(embeddings, "padding_idx", -1) + 1 if has_table else 0
        config = model.config.get_text_config()
        limits = (getattr(config, key, None) or 0 for key in POSITION_LIMITS)
        positions = next((limit for limit in limits if limit > 0), MAX_TOKENS)
        self.max_tokens: int = min(positions - self.first_position, MAX_TOKENS)
        self.can_pad = can_pad(model.config, self.max_tokens)
        self.can_share_context = can_share_context(model.config, self.max_tokens)
        streamline_deberta(model)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        return token_ids(self.tokenizer, texts)

    def run(self, tokens: Tensor, last: int, **inputs: Any) -> Any:
        """Return the model's own output. A causal one may skip logits before the `last` columns."""
        if "logits_to_keep" in self.arguments:
            inputs["logits_to_keep"] = last
        return self.model(input_ids=tokens, **inputs)

    def forward(self, tokens: Tensor, last: int, **inputs: Any) -> Tensor:
        """Return a causal model's logits, or an encoder's states, for the `last` columns."""
        if self.causal:
            inputs["use_cache"] = False
        output = self.run(tokens, last, **inputs)
        outputs: Tensor = output.logits if self.causal else output.last_hidden_state
        return outputs[:, -last:]

    def copy_for_training(self, frozen_layers: int, dropout: float) -> Self:
        """Return a copy that is prepared for training and shares the frozen weights' memory."""
        limit_kernel_caches()
        trainable = set(self.layers_above(frozen_layers).parameters())
        frozen = (p for p in self.parameters() if p not in trainable)
        copy = deepcopy(self, {id(p): nn.Parameter(p.data) for p in frozen})
        copy.prepare_for_training(frozen_layers, dropout)
        return copy

    def layers_above(self, frozen_layers: int) -> nn.ModuleList:
        count = self.model.config.get_text_config().num_hidden_layers
        lists = [module for module in self.modules() if isinstance(module, nn.ModuleList)]
        layers = next((module for module in lists if len(module) == count), None)
        if layers is None:
            raise UserError("this backbone has no stack of layers, so it cannot be tuned")
        require(
            frozen_layers < count,
            f"backbone.frozen_layers must be below {count}, the backbone's number of layers",
        )
        return layers[frozen_layers:]

    def prepare_for_training(self, frozen_layers: int, dropout: float) -> None:
        """Freeze all but the upper layers. Embeddings stay frozen, since most words are rare."""
        self.requires_grad_(False)
        trainable = set(self.layers_above(frozen_layers).requires_grad_(True).modules())
        for module in self.modules():
            rate = dropout if module in trainable else 0.0
            if isinstance(module, nn.Dropout):
                module.p = rate
            for name, value in vars(module).items():  # Llama and OPT hold theirs as numbers.
                if "dropout" in name and isinstance(value, float):
                    vars(module)[name] = rate

    def save(self, folder: Path) -> None:
        hide_loading_bar()
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


class Backbone(Pretrained):
    role = "backbone"

    def load(self, causal: bool, layers: int | None = None) -> Transformer:
        """Load an encoder, or with `causal` a language model with its output layer."""
        from transformers import AutoConfig, AutoModel, AutoModelForCausalLM
        from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

        with self.loading() as (path, revision), _silenced():
            config = AutoConfig.from_pretrained(path, revision=revision)
            bidirectional = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES
            wanted = "a causal language model" if causal else "an encoder"
            example = "HuggingFaceTB/SmolLM2-135M" if causal else "FacebookAI/roberta-base"
            require(
                not config.is_encoder_decoder and bidirectional != causal,
                f"{self.name} is a {config.model_type} model, and backbone.name must be {wanted} "
                f"here, such as {example}",
            )
            if layers:
                self._keep_layers(config.get_text_config(), layers)
            auto_class = AutoModelForCausalLM if causal else AutoModel
            transformer = self._from_pretrained(auto_class, config, path, revision, causal)
            self._check_forward(transformer)
        return transformer.to(self.device)

    def load_classifier(self) -> Transformer:
        """Load a model with its sequence classification head, all frozen."""
        from transformers import AutoConfig, AutoModelForSequenceClassification

        with self.loading() as (path, revision), _silenced():
            config = AutoConfig.from_pretrained(path, revision=revision)
            require(
                any(name.endswith("SequenceClassification") for name in config.architectures or ()),
                f"{self.name} is no classifier, and backbone.name must be an entailment model "
                "here, such as cross-encoder/nli-deberta-v3-base",
            )
            auto_class = AutoModelForSequenceClassification
            transformer = self._from_pretrained(auto_class, config, path, revision)
        return transformer.requires_grad_(False).to(self.device)

    def _from_pretrained(
        self, auto_class: Any, config: Any, path: str, revision: str | None, causal: bool = False
    ) -> Transformer:
        from transformers import AutoTokenizer

        model, info = auto_class.from_pretrained(
            path,
            revision=revision,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            **NO_HUB_KERNELS,
        )
        # A bare encoder's pooler is not used, and masked language models come without one.
        is_bare = model is model.base_model
        missing = sorted(key for key in info["missing_keys"] if not (is_bare and "pooler" in key))
        require(not missing, f"{self.name} lacks weights, such as {', '.join(missing[:3])}")
        tokenizer = AutoTokenizer.from_pretrained(path, revision=revision)
        return Transformer(model, tokenizer, causal).eval()

    def _keep_layers(self, config: "PretrainedConfig", layers: int) -> None:
        require(
            layers <= config.num_hidden_layers,
            f"backbone.layers is {layers}, and {self.name} has {config.num_hidden_layers}",
        )
        config.num_hidden_layers = layers
        if vars(config).get("layer_types"):
            config.layer_types = config.layer_types[:layers]
        if config.model_type == "gpt_neo":
            config.attention_layers = config.attention_layers[:layers]
            config.attention_types = [[config.attention_layers, 1]]

    @torch.no_grad()
    def _check_forward(self, transformer: Transformer) -> None:
        """Refuse a model that needs more than text, or only passes for causal, as XLNet does."""
        (tokens,) = transformer.tokens([PROBE])
        rows = torch.tensor([[*tokens, last] for last in (tokens[0], transformer.start_token)])
        try:
            first, second = transformer(rows, rows.shape[1])[:, :-1]
        except (TypeError, ValueError, RuntimeError, IndexError, AttributeError) as error:
            if is_out_of_memory(error):
                raise
            raise UserError(f"{self.name} cannot read text ({error}); name another") from error
        require(
            not transformer.causal or torch.allclose(first, second, rtol=1e-2, atol=1e-2),
            f"{self.name} sees the words that it predicts; name a causal language model",
        )


@contextmanager
def _silenced() -> Iterator[None]:
    """Silence transformers, which would list each weight that is left out on purpose."""
    from transformers.utils import logging

    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
