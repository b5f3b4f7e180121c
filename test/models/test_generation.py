"""Generating, scoring, filling blanks and streaming documents, from raw text."""

import collections
import json
import math

import pytest
import tokenizers
import torch
import transformers

from foreign import imported, randomized, saved, tiny_xlnet
from programs import WEFT, Program, run

PROMPTS = ["the licence", "you may not use this work", "a", "é"]
MARKERS = ["<|endoftext|>", "<cls>", "<sep>", "<mask>"]
PIECES = 300


@pytest.fixture(scope="module")
def tokenizer(text):
    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train([str(text)], vocab_size=PIECES, special_tokens=MARKERS, show_progress=False)
    return trained


def with_tokenizer(example, model, tokenizer, folder, **options) -> Program:
    checkpoint = saved(model, folder)
    tokenizer.save(str(checkpoint / "tokenizer.json"))
    return imported(example, checkpoint, folder, **options)


def predict(program: Program, task: str, lines, *flags) -> list[dict]:
    arguments = [task, "--weights", program.weights, "--json", *flags]
    return list(map(json.loads, program.run(*arguments, input="\n".join(lines)).split("\n")[:-1]))


@pytest.fixture(scope="module")
def gpt2(tokenizer, tmp_path_factory):
    sizes = {"vocab_size": PIECES, "n_positions": 24, "n_embd": 24, "n_layer": 2, "n_head": 3}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    model = randomized(transformers.GPT2LMHeadModel(config))
    folder = tmp_path_factory.mktemp("gpt2")
    return model, with_tokenizer("gpt2", model, tokenizer, folder, only="generate")


def test_greedy_text_is_that_of_transformers(gpt2, tokenizer):
    model, program = gpt2
    # The texts reach the model's last position in different decode steps.
    results = predict(program, "generate", PROMPTS, "--greedy", "--length", 99, "--batch", 3)
    for prompt, result in zip(PROMPTS, results, strict=True):
        ids = tokenizer.encode(prompt).ids
        whole = model.generate(torch.tensor([ids]), do_sample=False, max_new_tokens=25 - len(ids))
        assert result["tokens"] == [piece for piece in whole[0, len(ids) :].tolist() if piece]
    assert len({len(result["tokens"]) for result in results}) > 2


def test_a_sample_depends_on_its_seed_and_line_alone(gpt2, tokenizer):
    _, program = gpt2
    alone = predict(program, "generate", PROMPTS * 2)
    assert predict(program, "generate", PROMPTS * 2, "--batch", 5) == alone
    assert predict(program, "generate", PROMPTS * 2, "--seed", 1) != alone
    assert alone[:4] != alone[4:]
    for result in alone:
        expected = tokenizer.decode(result["tokens"], skip_special_tokens=False)
        assert result["text"].replace("\ufffd", "") == expected.replace("\ufffd", "")


def test_text_is_written_as_it_grows(gpt2):
    _, program = gpt2
    flags = ["generate", "--weights", program.weights, "--prompt", "the", "--prompt", "a"]
    results = map(json.loads, program.run(*flags, "--json").split("\n")[:-1])
    expected = "".join(result["prompt"] + result["text"] + "\n" for result in results)
    assert program.run(*flags, "--batch", 2) == expected.replace("\r\n", "\n").replace("\r", "\n")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--top-p", "1.5"], "--top-p: expected a number from 0 up to 1, found '1.5'"),
        (["--top-k", "2.5"], "--top-k: expected a whole number from 0, found '2.5'"),
        (["--temperature", "nan"], "--temperature: expected a number"),
        (["--length", "0"], "--length: expected a whole number from 1"),
        (["--prompt", 30 * " é"], "this model's limit is 24"),
    ],
)
def test_bad_requests_are_refused(gpt2, flags, cause):
    _, program = gpt2
    result = program.attempt("generate", "--weights", program.weights, "--prompt", "a", *flags)
    assert result.returncode in (1, 2)
    assert cause in result.stderr


DICE = """
use generation (choose, prompts)
dim vocab = 300, seq
task throw {
  tokens, end = prompts(seq, vocab)
  logits = select(vocab >= 10 and vocab < 14, (10 - vocab) * log(2), -40) + 0 * end
  predict text: choose(logits, vocab)
}
"""


@pytest.mark.parametrize(
    ("flags", "weights"),
    [
        ([], [8, 4, 2, 1]),
        (["--temperature", 0.5], [64, 16, 4, 1]),
        (["--temperature", 0], [1]),
        (["--top-k", 3], [8, 4, 2]),
        (["--top-p", 0.79], [8, 4]),
        (["--top-p", 0.81], [8, 4, 2]),
        (["--top-p", 0], [1]),
        (["--top-k", 2, "--top-p", 0.6], [1]),
    ],
)
def test_pieces_are_drawn_in_the_right_proportions(flags, weights, tokenizer, tmp_path_factory):
    folder, draws = tmp_path_factory.getbasetemp(), 2000
    (folder / "dice.weft").write_text(DICE)
    tokenizer.save(str(folder / "dice.json"))
    (folder / "dice.safetensors").write_bytes((2).to_bytes(8, "little") + b"{}")
    program = Program([WEFT, "run", folder / "dice.weft", "--"], folder / "dice.safetensors")
    flags = [*flags, "--tokenizer", folder / "dice.json", "--batch", 500]
    results = predict(program, "throw", ["a"] * draws, *flags)
    counts = collections.Counter(result["tokens"][0] - 10 for result in results)
    assert sorted(counts) == list(range(len(weights)))
    for face, weight in enumerate(weights):
        expected = draws * weight / sum(weights)
        assert abs(counts[face] - expected) < 4 * math.sqrt(expected)


@pytest.fixture(scope="module")
def xlnet(tokenizer, tmp_path_factory):
    model = tiny_xlnet(vocab_size=PIECES, mem_len=5)
    with torch.no_grad():
        # Otherwise every position would have the same best guess.
        for name, parameter in model.named_parameters():
            parameter.mul_(0 if name.endswith(".bias") else 4 if "rel_attn" in name else 1)
    return model, with_tokenizer("xlnet_lm", model, tokenizer, tmp_path_factory.mktemp("xlnet"))


@torch.no_grad()
def guesses(model, tokens, ranks, segments=None):
    """The log probabilities at every position, each from the tokens of lower rank."""
    ranks = torch.tensor(ranks)
    output = model(
        torch.tensor([tokens]),
        token_type_ids=torch.tensor([segments or [0] * len(tokens)]),
        perm_mask=((ranks[None] >= ranks[:, None]) & (ranks[None] > 0)).float()[None],
        target_mapping=torch.eye(len(tokens))[None],
    )
    return output.logits[0].log_softmax(-1)


@pytest.mark.parametrize("order", ["forward", "backward", "random"])
def test_a_sentence_is_scored_in_any_order(order, xlnet, tokenizer):
    model, program = xlnet
    sentence, blank = predict(program, "score", [PROMPTS[1], "", "a"], "--order", order)[:2]
    tokens, ranks = tokenizer.encode(PROMPTS[1]).ids, sentence["ranks"]
    forward = list(range(len(tokens)))
    assert sorted(ranks) == forward
    assert (ranks == forward, ranks == forward[::-1]) == (order == "forward", order == "backward")

    expected = guesses(model, tokens, [rank + 1 for rank in ranks])[forward, tokens]
    for rank, found, wanted in zip(ranks, sentence["log_probabilities"], expected, strict=True):
        # Where transformers has nothing to look at, it looks at everything.
        assert rank == 0 or found == pytest.approx(wanted.item(), abs=1e-4)
    assert sentence["log_probability"] == pytest.approx(sum(sentence["log_probabilities"]))
    assert blank["log_probability"] == 0


def test_the_first_token_scored_cannot_see_itself(xlnet):
    """If it could, its probabilities over all the tokens would not add up to 1."""
    _, program = xlnet
    examples = [{"tokens": [piece, 7], "ranks": [0, 1]} for piece in range(PIECES)]
    results = program.call("likelihood", examples, "--batch", PIECES)
    total = sum(result["log_probabilities"][0].exp().item() for result in results)
    assert total == pytest.approx(1, abs=1e-5)


def test_each_blank_sees_those_filled_before_it(xlnet, tokenizer):
    model, program = xlnet
    lines = ["<mask> <mask> <mask> of the <mask>", "no blank", "the <mask>"]
    results = predict(program, "fill", lines, "--greedy")
    middle = tokenizer.encode(" of the").ids
    tokens = [3, 3, 3, *middle, 3, 2, 1]
    ranks = [1, 2, 3, *[0] * len(middle), 4, 0, 0]
    segments = [0] * (len(tokens) - 1) + [2]
    targets = [position for position, rank in enumerate(ranks) if rank]
    at_once = guesses(model, tokens, ranks, segments)[targets].argmax(-1).tolist()
    for target in targets:
        tokens[target] = guesses(model, tokens, ranks, segments)[target].argmax().item()

    assert results[0]["pieces"] == [tokenizer.id_to_token(tokens[target]) for target in targets]
    assert at_once != [tokens[target] for target in targets]
    assert results[1] == {"text": "no blank", "pieces": []}
    assert results[2]["text"].startswith("the")


def test_xlnet_generates_from_all_of_its_text(xlnet, tokenizer):
    model, program = xlnet
    (result,) = predict(program, "generate", PROMPTS[:1], "--greedy", "--length", 4)
    tokens = tokenizer.encode(PROMPTS[0]).ids
    for _ in range(4):
        tokens.append(guesses(model, [*tokens, 9], [0] * len(tokens) + [1])[-1].argmax().item())
    assert result["tokens"] == tokens[-4:]


def test_a_document_streams_through_memory(xlnet, tokenizer, tmp_path):
    model, program = xlnet
    document = "you may not use\nthis work\n"
    for name in "ab":
        (tmp_path / name).write_text(document)
    command = [*program.command[:-1], "-D", "embed.length=4", "--", "embed", "--data", tmp_path]
    results = list(map(json.loads, run(*command, "--weights", program.weights).splitlines()))

    segments = torch.tensor([tokenizer.encode(document).ids]).split(4, dim=1)
    assert len(results) == 2 * len(segments) > 4
    memory = None
    for index, tokens in enumerate(segments):
        output = model.transformer(tokens, token_type_ids=0 * tokens, mems=memory, use_mems=True)
        memory = output.mems
        expected = pytest.approx(output.last_hidden_state[0].mean(0).tolist(), abs=1e-4)
        for result in results[index :: len(segments)]:
            assert (result["start"], result["embedding"]) == (4 * index, expected)
