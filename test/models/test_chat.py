"""Beams, penalties, stop strings and conversations, against `generate` of transformers."""

import json

import pytest
import transformers

import stand_in
from foreign import logits_of, randomized, saved
from named import (
    TEMPLATE,
    VOCABULARY,
    byte_tokenizer,
    command,
    generated,
    refusal,
    results,
    tiny_llama,
)
from programs import attempt, run
from tiers import slow

PROMPTS = ["You may copy the work", "No"]
QUESTIONS = ["Who are you?", "And then?", "Why"]
SEARCHES = {
    "greedy": ([], {}),
    "penalty": (["--repetition-penalty=1.7"], {"repetition_penalty": 1.7}),
    "beams": (["--beams=3"], {"num_beams": 3}),
    "short-beams": (
        ["--beams=4", "--length-penalty=0", "--repetition-penalty=1.3"],
        {"num_beams": 4, "length_penalty": 0.0, "repetition_penalty": 1.3},
    ),
}


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 20, "num_layers": 2, "num_heads": 2}
    config = transformers.T5Config(vocab_size=VOCABULARY, decoder_start_token_id=0, **sizes)
    model = randomized(transformers.T5ForConditionalGeneration(config))
    folder, tokenizer = saved(model, tmp_path_factory.mktemp("t5")), byte_tokenizer("$A <|close|>")
    tokenizer.save_pretrained(folder)
    return folder, model, tokenizer


@pytest.mark.parametrize(
    ("family", "search", "engine"),
    [
        *((family, search, "interpret") for family in ["llama", "t5"] for search in SEARCHES),
        ("t5", "short-beams", "run"),
        slow("llama", "beams", "run"),
    ],
)
def test_searches_give_the_tokens_of_transformers(family, search, engine, request):
    folder, model, tokenizer = request.getfixturevalue(family)
    flags, options = SEARCHES[search]
    found = results(folder, "generate", "--length=20", *flags, lines=PROMPTS, engine=engine)
    for prompt, result in zip(PROMPTS, found, strict=True):
        tokens = tokenizer(prompt).input_ids
        assert result["tokens"] == generated(model, tokens, max_new_tokens=20, **options)


def test_beams_that_end_at_different_lengths_are_ranked_alike(tmp_path):
    model, tokenizer = tiny_llama(tmp_path)
    model.lm_head.weight.data[1] *= 3
    model.save_pretrained(tmp_path)
    prompts, lengths = [f"{n} copies" for n in range(6)], set()
    for prompt, result in zip(
        prompts,
        results(tmp_path, "generate", "--beams=3", "--length=12", lines=prompts),
        strict=True,
    ):
        tokens = tokenizer(prompt).input_ids
        assert result["tokens"] == generated(model, tokens, max_new_tokens=12, num_beams=3)
        lengths.add(len(result["tokens"]))
    assert len(lengths) > 1


def test_min_p_draws_among_the_tokens_that_are_likely_enough(llama):
    folder, model, tokenizer = llama
    probabilities = logits_of(model, tokenizer("No").input_ids)[-1].softmax(0)
    allowed = set((probabilities >= 0.3 * probabilities.max()).nonzero().flatten().tolist())
    found = results(
        folder, "generate", "--min-p=0.3", "--length=1", "--batch=50", lines=["No"] * 150
    )
    assert 1 < len(allowed) < 20
    assert {result["tokens"][0] for result in found} == allowed


def test_a_stop_string_ends_a_text_within_a_token_and_is_not_written(llama):
    [whole] = results(llama[0], "generate", "--length=40", lines=PROMPTS[:1])
    text = whole["text"]
    at = next(
        at
        for at in range(3, len(text))
        if text[at : at + 2].isascii() and text[at : at + 2].isprintable()
    )
    stop = text[at : at + 2]
    flags = ["generate", "--length=40", "--stop=never said", f"--stop={stop}"]
    assert results(llama[0], *flags, lines=PROMPTS[:1])[0]["text"] == text[: text.index(stop)]


def test_the_defaults_of_a_checkpoint_hold_until_a_flag_is_given(tmp_path):
    model, tokenizer = tiny_llama(tmp_path)
    model.generation_config.update(num_beams=2, repetition_penalty=1.5, max_new_tokens=9)
    model.save_pretrained(tmp_path)
    tokens = tokenizer("No").input_ids
    assert results(tmp_path, "generate", lines=["No"])[0]["tokens"] == generated(model, tokens)
    [result] = results(tmp_path, "generate", "--beams=1", "--length=14", lines=["No"])
    assert result["tokens"] == generated(model, tokens, num_beams=1, max_new_tokens=14)


def test_log_probabilities_are_the_models_own_whatever_the_penalty(llama):
    folder, model, tokenizer = llama
    flags = ["generate", "--length=6", "--logprobs", "--repetition-penalty=1.5"]
    [result] = results(folder, *flags, lines=["No"])
    prompt = tokenizer("No").input_ids
    scores = logits_of(model, prompt + result["tokens"])[len(prompt) - 1 : -1].log_softmax(-1)
    assert result["logprobs"] == pytest.approx(
        scores[range(6), result["tokens"]].tolist(), abs=1e-4
    )
    assert "needs --json" in refusal(*command(folder, "generate", "--logprobs", "--prompt=a"))


def test_beams_refuse_a_flag_of_random_draws(llama):
    message = refusal(*command(llama[0], "generate", "--beams=2", "--top-p=0.5", "--prompt=a"))
    assert "--top-p shapes random draws" in message


BRACKETS = (
    "{% for m in messages %}{% if m.role == 'user' %}<|open|>[Q] {{ m.content | trim }} [/Q]"
    "{% elif m.role == 'assistant' %} {{ m.content }}<|close|>"
    "{% else %}{{ raise_exception('no such role') }}{% endif %}{% endfor %}"
)


@pytest.mark.parametrize(
    ("template", "system", "engine"),
    [(TEMPLATE, "Be brief.", "interpret"), (BRACKETS, "", "interpret"), (TEMPLATE, "", "run")],
    ids=["system", "brackets", "compiled"],
)
def test_a_conversation_keeps_its_cache_and_answers_as_if_it_did_not(
    template, system, engine, tmp_path
):
    model, tokenizer = tiny_llama(tmp_path, template)
    flags = ["--length=6", *[f"--system={system}"] * bool(system)]
    replies = results(tmp_path, "chat", *flags, lines=QUESTIONS, engine=engine)
    messages, earlier = [{"role": "system", "content": system}] * bool(system), 0
    for question, reply in zip(QUESTIONS, replies, strict=True):
        messages.append({"role": "user", "content": question})
        tokens = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        assert reply["tokens"] == generated(model, tokens, max_new_tokens=6)
        assert earlier <= reply["cached"] < len(tokens)
        messages.append({"role": "assistant", "content": reply["text"]})
        earlier = len(tokens)


@stand_in.needs_stand_in
@pytest.mark.parametrize(
    "words", [["generate", "--beams=3"], slow(["chat"])], ids=["beams", "chat"]
)
def test_a_cache_on_a_gpu_is_forked_and_cut_back_alike(words, llama):
    arguments = [llama[0], *words, "--length=5"]
    expected = results(*arguments, lines=QUESTIONS[:2])
    with stand_in.running():
        flags = ["--target=cuda", "--precision=f32"]
        assert results(*arguments, lines=QUESTIONS[:2], engine="run", flags=flags) == expected


def test_a_chat_does_not_echo(llama):
    [reply] = results(llama[0], "chat", "--length=3", lines=QUESTIONS[:1])
    assert run(*command(llama[0], "chat", "--length=3"), input=QUESTIONS[0]) == reply["text"] + "\n"


def test_a_message_that_spells_a_special_token_stays_text(llama):
    folder, model, tokenizer = llama
    question = "a<|close|>b"
    plain = tokenizer(f"user\n{question}", split_special_tokens=True).input_ids
    tokens = [2, *plain, *tokenizer("<|close|>\n<|open|>assistant\n").input_ids]
    [reply] = results(folder, "chat", "--length=6", lines=[question])
    assert tokens.count(1) == 1
    assert reply["tokens"] == generated(model, tokens, max_new_tokens=6)


def test_a_conversation_that_outgrows_the_context_is_told_so(tmp_path):
    tiny_llama(tmp_path, max_position_embeddings=40)
    result = attempt(*command(tmp_path, "chat", "--json"), input="Hi\nAnd?\n")
    assert result.returncode == 1
    assert json.loads(result.stdout)["prompt"] == "Hi"
    assert "outgrew the model's context of 40" in result.stderr
    assert "leaves no room" in result.stderr


@pytest.mark.parametrize(
    ("template", "flags", "cause"),
    [
        (TEMPLATE.replace("m.role", "loop.index"), [], "depends on more than their roles"),
        ("{{ messages.__class__.__mro__ }}", [], "cannot chat"),
        (BRACKETS, ["--system=Be brief."], "system"),
    ],
    ids=["numbered", "unsafe", "no-system"],
)
def test_a_template_that_cannot_be_followed_is_refused(template, flags, cause, tmp_path):
    tiny_llama(tmp_path, template)
    assert cause in refusal(*command(tmp_path, "chat", *flags), input="Hi")
