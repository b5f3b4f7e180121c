"""PEFT's side of `lora`, and the conversations of both sides."""

import argparse
import json
import random
from typing import Any

import peft
import torch
import transformers

from bench.adapters import CONVERSATIONS, LENGTH, NAME, TEXTS
from bench.peers.serving import Subject, replying, serve
from bench.workshop import read_lines

HUB_NAME, COMMIT = NAME.split("@")
ASKED = LENGTH // 2
WORDS = [" cat", " river", " loom", " red", " under", " seven", " walks", " and"]


def tokens_of(tokenizer: Any, messages: list[dict[str, str]], asks: bool = False) -> list[int]:
    return list(tokenizer.apply_chat_template(messages, add_generation_prompt=asks)["input_ids"])


def write_conversations(tokenizer: Any) -> None:
    """The second half of each is its answer."""
    draws = random.Random(0)
    words = [word for word in WORDS if len(tokenizer.tokenize(word)) == 1]
    with CONVERSATIONS.open("w") as file:
        for _ in range(TEXTS):
            messages: list[dict[str, str]] = []
            for role, length in [("user", ASKED), ("assistant", LENGTH)]:
                messages.append({"role": role, "content": "the"})
                missing = length - len(tokens_of(tokenizer, messages, asks=role == "user"))
                messages[-1]["content"] += "".join(draws.choices(words, k=missing))
            print(json.dumps({"messages": messages}), file=file)


def training(tokenizer: Any) -> Subject:
    base = transformers.AutoModelForCausalLM.from_pretrained(
        HUB_NAME, revision=COMMIT, dtype=torch.float32
    )
    options = peft.LoraConfig(r=8, lora_alpha=16, target_modules=["q_proj", "v_proj"])
    model = peft.get_peft_model(base, options).train()
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
    rows = read_lines(CONVERSATIONS)
    tokens = torch.tensor([tokens_of(tokenizer, row["messages"]) for row in rows])
    # Like Weft, it computes only the answers' logits. A line break follows the end token.
    places = torch.arange(ASKED - 1, LENGTH - 2)

    def step() -> float:
        logits = model(tokens, logits_to_keep=places, use_cache=False).logits
        following = tokens[:, places + 1].flatten()
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), following)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return Subject(step)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=["write", "serve"])
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--loss", type=float, help="Weft's, before any step")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(HUB_NAME, revision=COMMIT)
    if options.action == "write":
        write_conversations(tokenizer)
        return
    with replying() as replies:
        serve(training(tokenizer), lambda loss: abs(loss / options.loss - 1), replies)


if __name__ == "__main__":
    main()
