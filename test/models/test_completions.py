"""OpenAI's own client on a served language model, against transformers and the commands."""

import json

import openai
import pytest
import transformers

from foreign import logits_of, randomized, saved
from named import VOCABULARY, byte_tokenizer, command, generated, results, tiny_llama
from programs import run
from served import client_of, fetch, refused, serve

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

MESSAGES = [{"role": "system", "content": "Copy."}, {"role": "user", "content": "Who are you?"}]


@pytest.fixture(scope="module")
def server(llama):
    with serve(llama[0], "--max-tokens=100") as running:
        yield running


@pytest.fixture
def chat(server):
    create = client_of(server).chat.completions.create
    return lambda **more: create(**{"model": "any", "messages": MESSAGES, "max_tokens": 9} | more)


@pytest.fixture
def complete(server):
    return lambda **more: client_of(server).completions.create(model="any", **more)


def tokens_of(tokenizer, messages):
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]


@pytest.mark.parametrize(
    "roles", ["user", "system user", "user user", "user assistant", "assistant system"]
)
def test_an_answer_is_that_of_transformers_in_any_order_of_roles(roles, llama, chat):
    _, model, tokenizer = llama
    messages = [{"role": role, "content": f"As {role}."} for role in roles.split()]
    answer, prompt = chat(messages=messages), tokens_of(tokenizer, messages)
    expected = generated(model, prompt, max_new_tokens=9)
    assert answer.choices[0].message.content == tokenizer.decode(expected)
    assert answer.choices[0].finish_reason == "length"
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (len(prompt), 9)


def test_a_stream_has_the_same_text_scores_and_usage(chat):
    whole = chat(logprobs=True)
    *chunks, last = chat(logprobs=True, stream=True, stream_options={"include_usage": True})
    choices = [chunk.choices[0] for chunk in chunks]
    assert choices[0].delta.role == "assistant"
    assert "".join(one.delta.content for one in choices) == whole.choices[0].message.content
    assert [t for one in choices for t in one.logprobs.content] == whole.choices[0].logprobs.content
    assert [one.finish_reason for one in choices] == [None] * (len(choices) - 1) + ["length"]
    assert (last.choices, last.usage) == ([], whole.usage)


def test_log_probabilities_are_those_of_transformers(llama, chat):
    _, model, tokenizer = llama
    [token] = chat(max_tokens=1, logprobs=True, top_logprobs=4).choices[0].logprobs.content
    best = logits_of(model, tokens_of(tokenizer, MESSAGES))[-1].log_softmax(0).topk(4)
    assert [one.logprob for one in token.top_logprobs] == pytest.approx(
        best.values.tolist(), abs=1e-4
    )
    assert token.logprob == token.top_logprobs[0].logprob


def test_a_seed_draws_as_the_command_does_and_without_one_draws_differ(llama, complete):
    flags = ["generate", "--length=8", "--temperature=1.5", "--top-p=0.9", "--seed=5"]
    expected = [result["text"] for result in results(llama[0], *flags, lines=["No"] * 3)]
    options = {"prompt": "No", "max_tokens": 8, "temperature": 1.5, "top_p": 0.9, "n": 3}
    assert [choice.text for choice in complete(**options, seed=5).choices] == expected
    assert complete(**options).choices != complete(**options).choices


def test_prompts_may_be_several_and_may_be_ids(llama, complete):
    texts = ["You may", "No"]
    by_text = complete(prompt=texts, max_tokens=4, logprobs=1)
    assert (
        by_text.choices
        == complete(prompt=llama[2](texts).input_ids, max_tokens=4, logprobs=1).choices
    )
    assert by_text.choices[1].text == complete(prompt="No", max_tokens=4).choices[0].text
    assert len(by_text.choices[1].logprobs.token_logprobs) == 4
    scores = complete(prompt="No", max_tokens=1, logprobs=0).choices[0].logprobs
    assert list(scores.top_logprobs[0].values()) == scores.token_logprobs


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ([5, 10**6], "prompt[1]: expected at most"),
        ([10**6], "prompt[0]: expected at most"),
        ([5, "a"], "prompt[1]: expected integer"),
        (["a", 5], "prompt[1]: expected string"),
    ],
)
def test_a_fault_is_told_for_the_form_that_fits_furthest(prompt, message, complete):
    with pytest.raises(openai.BadRequestError) as caught:
        complete(prompt=prompt)
    assert message in caught.value.message


def test_a_stop_string_ends_a_stream_and_is_not_sent(complete):
    text = complete(prompt="You may copy the work", max_tokens=40).choices[0].text
    stop = next(pair for at in range(3, len(text)) if (pair := text[at : at + 2]).isascii())
    chunks = list(complete(prompt="You may copy the work", max_tokens=40, stop=stop, stream=True))
    assert "".join(chunk.choices[0].text for chunk in chunks) == text[: text.index(stop)]
    assert chunks[-1].choices[0].finish_reason == "stop"


def test_a_text_ends_at_the_context_and_a_longer_prompt_is_refused(server, complete):
    answer = complete(prompt=[7] * 97, max_tokens=50, extra_body={"ignore_eos": True})
    assert (answer.usage.total_tokens, answer.choices[0].finish_reason) == (100, "length")
    for prompt in [[7] * 100, "a " * 100_000]:
        with pytest.raises(openai.APIStatusError) as caught:
            complete(prompt=prompt)
        assert (caught.value.status_code, caught.value.code) == (413, "context_length_exceeded")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tools", [{"type": "function", "function": {"name": "f"}}]),
        ("response_format", {"type": "json_object"}),
        ("logit_bias", {"5": 1}),
        ("presence_penalty", 0.5),
        ("reasoning_effort", "low"),
        ("temperature", 3),
        ("max_tokens", 101),
        ("messages", [{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(name, value, chat):
    with pytest.raises(openai.BadRequestError) as caught:
        chat(**{name: value})
    assert caught.value.param.startswith(name)


def test_a_parameter_that_is_off_and_an_answer_that_is_sent_back_are_taken(chat):
    off = {"presence_penalty": 0, "logit_bias": {}, "tools": [], "parallel_tool_calls": False}
    first = chat(stop=None, user="x", **off).choices[0].message
    assert first.content == chat().choices[0].message.content
    parts = {"role": "user", "content": [{"type": "text", "text": "And?"}]}
    assert chat(messages=[MESSAGES[1], first.model_dump(), parts], max_tokens=1).choices


def test_an_answer_that_the_clients_stream_has_gathered_can_be_sent_back(server, chat):
    completions = client_of(server).chat.completions
    with completions.stream(model="any", messages=MESSAGES, stop=list("aeiou ")) as stream:
        answer = stream.get_final_completion().choices[0].message
    assert chat(messages=[MESSAGES[1], answer, MESSAGES[1]], max_tokens=1).choices


def test_a_message_that_spells_a_special_token_stays_text(chat):
    def count(content):
        return chat(
            messages=[{"role": "user", "content": content}], max_tokens=1
        ).usage.prompt_tokens

    assert count("<|close|>") > count("") + 1


def test_the_model_is_listed(server):
    client = client_of(server)
    assert list(client.models.list()) == [client.models.retrieve("llama")]
    with pytest.raises(openai.NotFoundError):
        client.embeddings.create(model="llama", input="a")


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        ("length=5", "You may\r\nNo"),
        ("length=5&json&beams=2", "You may\nNo\n"),
        ("length=5&ids&temperature=1&seed=3", "5 6 7\n[8]"),
    ],
)
def test_predict_writes_what_the_command_does(flags, text, llama, server):
    words = [f"--{flag}" for flag in flags.split("&")]
    expected = run(*command(llama[0], "generate", *words), input=text)
    found = fetch(server, f"/predict/generate?{flags}", text).content.decode()
    assert found.replace("\r\n", "\n").replace("\r", "\n") == expected


def test_predict_takes_one_record_or_a_list(llama, server):
    expected = results(llama[0], "generate", "--length=3", "--prompt=a\nb", "--prompt", "")
    assert server.ask("/predict/generate?length=3", {"prompt": "a\nb"}) == expected[0]
    assert server.ask("/predict/generate?length=3", ["a\nb", ""]) == expected
    assert refused(server, "/predict/generate?beams=2&top-p=0.5", "a")[0] == 409
    assert refused(server, "/predict/generate?weights=x", "a")[0] == 400


def test_an_end_token_counts_but_is_not_written(tmp_path):
    model, _ = tiny_llama(tmp_path)
    model.lm_head.weight.data[1] *= 3
    model.save_pretrained(tmp_path)
    with serve(tmp_path) as server:
        body = {"prompt": [f"{n} copies" for n in range(6)], "max_tokens": 12, "logprobs": 0}
        answer = server.ask("/v1/completions", body)
        endless = server.ask("/v1/completions", body | {"ignore_eos": True})
    ended = [one["finish_reason"] for one in answer["choices"]].count("stop")
    written = sum(len(one["logprobs"]["tokens"]) for one in answer["choices"])
    assert ended > 0
    assert answer["usage"]["completion_tokens"] == written + ended
    assert "<|close|>" not in json.dumps(answer)
    assert endless["usage"]["completion_tokens"] == 6 * 12


def test_an_encoder_and_decoder_completes_but_does_not_chat(tmp_path):
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 20, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=VOCABULARY, decoder_start_token_id=0, **sizes)
    folder = saved(randomized(transformers.T5ForConditionalGeneration(config)), tmp_path)
    byte_tokenizer("$A <|close|>").save_pretrained(folder)
    prompts = ["You may copy", "No", "the work"]
    expected = [
        result["text"] for result in results(folder, "generate", "--length=6", lines=prompts)
    ]
    with serve(folder, "--batch=2") as server:
        answer = server.ask("/v1/completions", {"prompt": prompts, "max_tokens": 6})
        assert refused(server, "/v1/chat/completions", {"messages": MESSAGES})[0] == 404
    assert [choice["text"] for choice in answer["choices"]] == expected
