"""Checkpoints with tokenizers, run as a user runs them: by their folder or name alone."""

import json
from pathlib import Path

import tokenizers
import torch
import transformers

from foreign import randomized
from programs import ROOT, WEFT, Argument, attempt, run

TEMPLATE = (
    "{% for m in messages %}<|open|>{{ m.role }}\n{{ m.content }}<|close|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|open|>assistant\n{% endif %}"
)
VOCABULARY = 300


def byte_tokenizer(around: str = "$A", **roles):
    """Few merges, so that a random model's text is mostly cut as it was written."""
    small = tokenizers.ByteLevelBPETokenizer()
    specials = ["<|pad|>", "<|close|>", "<|open|>"]
    corpus = (ROOT / "LICENSE").read_text().splitlines()
    small.train_from_iterator(corpus, VOCABULARY, 1, False, special_tokens=specials)
    whole = tokenizers.Tokenizer.from_str(small.to_str())
    whole.post_processor = tokenizers.processors.TemplateProcessing(
        single=around, special_tokens=[(name, at) for at, name in enumerate(specials)]
    )
    roles = {"pad_token": "<|pad|>", "eos_token": "<|close|>"} | roles
    return transformers.PreTrainedTokenizerFast(tokenizer_object=whole, **roles)


def tiny_llama(folder: Path, template: str = TEMPLATE, **changes):
    sizes = {"hidden_size": 32, "intermediate_size": 40, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    ends = {"vocab_size": VOCABULARY, "bos_token_id": None, "eos_token_id": 1, "pad_token_id": 0}
    config = transformers.LlamaConfig(**sizes | heads | ends | changes)
    model, tokenizer = randomized(transformers.LlamaForCausalLM(config)), byte_tokenizer()
    tokenizer.chat_template = template
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


def command(checkpoint: Argument, *arguments: Argument, engine: str = "interpret", flags=()):
    return [WEFT, engine, checkpoint, *flags, "--", *arguments]


def results(checkpoint: Argument, *arguments: Argument, lines=(), **options) -> list[dict]:
    printed = run(*command(checkpoint, *arguments, "--json", **options), input="\n".join(lines))
    return [json.loads(line) for line in printed.split("\n")[:-1]]


def refusal(*words: Argument, **options) -> str:
    result = attempt(*words, **{"input": ""} | options)
    assert result.returncode in (1, 2), result.stderr
    return result.stderr


def generated(model, tokens: list[int], **options) -> list[int]:
    """The new tokens, without the one that ends them."""
    ids = model.generate(torch.tensor([tokens]), **options)[0].tolist()
    new = ids[1 if model.config.is_encoder_decoder else len(tokens) :]
    end = model.generation_config.eos_token_id
    return new[: new.index(end)] if end in new else new
