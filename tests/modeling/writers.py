"""Tiny, random causal language models of real architectures, with real tokenisers."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig, PreTrainedTokenizerFast

from modeling.kernels import masked_topk
from modeling.text.vocabulary import FIRST_WORD

STORY = ["Ann didn't call.", "Her well-known aunt (who waited) left.", 'Then Ann said, "Sorry!"']
MARK = "<|endoftext|>"
SHAPE = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
ARCHITECTURES = {
    "gpt2": GPT2Config,
    "llama": lambda **shape: LlamaConfig(intermediate_size=32, num_key_value_heads=1, **shape),
}


def tiny_writer(folder, architecture="llama", spread=0.3):
    """A wide `spread` of weights makes what it writes depend on what it read."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        special_tokens=[MARK], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([" ".join(["Day 1 began.", *STORY])], trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token=MARK, eos_token=MARK)
    config = ARCHITECTURES[architecture](
        **SHAPE,
        vocab_size=len(tokenizer) + 3,  # Real ones are often padded.
        max_position_embeddings=256,
        initializer_range=spread,
        tie_word_embeddings=architecture == "gpt2",
        bos_token_id=0,
        eos_token_id=0,
    )
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


class Rereading:
    """The library's own reading of each whole text, one at a time."""

    def __init__(self, generator, contexts, config):
        self.generator, self.contexts, self.config = generator, contexts, config
        self.vocab_size = FIRST_WORD + generator.transformer.model.config.vocab_size

    def advance(self, live, history, banned):
        transformer, logits = self.generator.transformer, []
        for row, written in zip(live.tolist(), history[:, 1:] - FIRST_WORD, strict=True):
            (prompt,) = transformer.tokens([self.contexts[row // self.config.width]])
            text = torch.tensor([[transformer.start_token, *prompt, *written]])
            logits.append(transformer.model(text).logits[0, -1])
        scores = self.generator.sentence_scores(torch.stack(logits), history, self.config)
        return lambda size: masked_topk(scores, size, banned)

    def reorder(self, parents):
        pass
