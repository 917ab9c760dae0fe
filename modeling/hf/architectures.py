"""The shortcuts that each Hugging Face architecture is known to take with the same results.

An architecture that is not listed is run in the plain form: one text a row, with no padding, mask,
positions or cache from outside. tests/modeling/test_architectures.py holds each name against that
form, so a name may be added if that test passes with it.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PretrainedConfig

# These also take their mask and positions from outside, and their logits are a plain projection.
SHARED_CONTEXT = frozenset(
    {
        *("falcon", "gemma", "gpt2", "gpt_neox", "gptj", "llama", "mistral", "mixtral", "olmo"),
        *("olmo2", "opt", "phi", "phi3", "qwen2", "qwen3", "smollm3", "stablelm"),
        *("albert", "bert", "big_bird", "camembert", "data2vec-text", "distilbert", "electra"),
        *("ernie", "eurobert", "gte", "ibert", "jina_embeddings_v3", "megatron-bert"),
        *("modernbert", "nomic_bert", "rembert", "roberta", "roberta-prelayernorm", "roc_bert"),
        *("squeezebert", "xlm-roberta", "xlm-roberta-xl"),
    }
)
# These ignore padding. The causal ones also generate from a cache whose rows can be reordered.
PADDED = SHARED_CONTEXT | {
    *("bloom", "cohere", "gemma2", "gemma3_text", "gpt_neo", "granite", "mpt", "olmo3"),
    *("deberta", "deberta-v2", "mpnet", "roformer", "ultrabert"),
}


def can_pad(config: "PretrainedConfig", max_tokens: int) -> bool:
    rope = getattr(config, "rope_parameters", None) or {}
    # LongRoPE changes its frequencies for a whole batch once the longest row passes this length.
    switch = rope["original_max_position_embeddings"] if "long_factor" in rope else max_tokens
    return config.model_type in PADDED and switch >= max_tokens


def can_share_context(config: "PretrainedConfig", max_tokens: int) -> bool:
    """Tell whether endings can share a row. A 4D mask loses sliding windows and misleads ALiBi."""
    window = getattr(config, "sliding_window", None) or max_tokens
    return (
        config.model_type in SHARED_CONTEXT
        and can_pad(config, max_tokens)
        and not getattr(config, "alibi", False)
        and (window >= max_tokens or local_window(config) is not None)
    )


def local_window(config: "PretrainedConfig") -> int | None:
    """Return the reach of the local layers, in an encoder that takes a second mask for them."""
    return config.sliding_window if config.model_type == "modernbert" else None
