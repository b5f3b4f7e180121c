"""`/predict`, `/call`, embeddings and reranking give what the commands do."""

import base64
import io
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import transformers
from PIL import Image

from foreign import randomized, saved
from named import VOCABULARY, byte_tokenizer, command, results
from programs import WEFT, as_lines, run
from served import JSON, client_of, fetch, refused, serve, serve_source

TEXTS = ["You may copy the work", "text", "two\nlines", "NA", "[1, 2]", "the work " * 40]
ENTRIES = """
use fields (image_field, number_field)
dim seq, vocab = 5, pair = 2, down = 2, across = 2, colour = 3, wide = 100000
entry mix(tokens: vocab[seq], weights: [seq, pair]) -> (total: [pair], large: bool[seq]) {
  return sum(weights * tokens, seq), tokens > 2
}
entry spread(tokens: vocab[seq]) -> (all: [seq, wide]) { return real(tokens + wide) }
task shade {
  pixels = image_field("image", down, across, colour)
  predict shade: mean(pixels, [down, across, colour]) * number_field("gain|factor")
}
"""
MIXED = {"tokens": [1, 4], "weights": [[1, 2], [0.5, 0]]}


def tiny_encoder(kind, folder, **changes):
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 3}
    sizes |= {"intermediate_size": 20, "max_position_embeddings": 40}
    config = transformers.BertConfig(vocab_size=VOCABULARY, **sizes | changes)
    checkpoint = saved(randomized(kind(config)), folder)
    roles = {"cls_token": "<|open|>", "sep_token": "<|close|>"}
    byte_tokenizer("<|open|> $A <|close|>", **roles).save_pretrained(checkpoint)
    return checkpoint


def check_tables(server, path, expected):
    """No header or envelope is taken for a text."""
    one = "\ufefftext\r\ncold rain\r\nthe match\r\n"
    two = "n,Text\r\n1,cold rain\r\n2,the match\r\n"
    for table, kind, query in [
        (one, "text/csv; charset=utf-8", ""),
        (one, "text/plain", "&text=text"),
        (two, "text/plain", ""),
        (two.replace(",", ";"), "application/x-www-form-urlencoded", ""),
        (two.replace(",", "\t"), "text/tab-separated-values", ""),
    ]:
        response = fetch(server, f"{path}?json{query}", table.encode(), {"Content-Type": kind})
        assert list(map(json.loads, response.content.splitlines())) == expected, (table, kind)
    for body, kind, query, status in [
        (two, "text/plain", "?text=absent", 422),
        (two.replace("Text", "other"), "text/csv", "", 422),
        (two, "multipart/form-data; boundary=x", "", 415),
        (two, "image/png", "", 415),
        ('["cold rain", "the match"]', "application/x-www-form-urlencoded", "", 415),
        ('["cold rain", "the match"]', "text/plain", "?format=text", 200),
        (two, "text/plain", "?format=csv", 400),
    ]:
        assert fetch(server, path + query, body, {"Content-Type": kind}).status == status, kind


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    with serve_source(tmp_path_factory.mktemp("entries"), ENTRIES, "--max-tokens=200") as server:
        yield server


def test_call_takes_an_example_a_list_or_lines(entries):
    expected = {"total": [3.0, 2.0], "large": [False, True]}
    assert entries.ask("/call/mix", MIXED) == expected
    assert entries.ask("/call/mix?batch=2", [MIXED] * 3) == [expected] * 3
    lines = fetch(entries, "/call/mix", as_lines([MIXED] * 2)).content.splitlines()
    assert list(map(json.loads, lines)) == [expected] * 2


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/call/mix", MIXED | {"tokens": [1, 5]}, 400, "tokens[1]: expected at most 4"),
        ("/call/mix", {"tokens": []}, 400, "weights: is missing"),
        ("/call/mix", MIXED | {"seed": 1}, 400, "seed: is unknown"),
        ("/call/mix?grad=x", MIXED, 400, "grad: is unknown"),
        ("/call/mix", MIXED | {"tokens": [1]}, 409, "'tokens' has 1"),
        ("/call/mix", [MIXED] * 2049, 413, "the limit is 2048"),
        ("/call/spread", {"tokens": [0] * 201}, 413, "--max-tokens is 200"),
        ("/call/spread", {"tokens": [0] * 100}, 413, "10000000 elements"),
        ("/predict/shade", {"image": [[0]]}, 400, "gain: is missing"),
        ("/call/other", {}, 404, "no route /call/other"),
    ],
    ids=range(10),
)
def test_a_bad_request_is_told_its_fault(entries, path, body, status, message):
    found, said = refused(entries, path, body)
    assert found == status
    assert message in said


def test_an_image_comes_in_the_request_and_never_from_a_file(entries, tmp_path):
    image, file = Image.new("RGB", (3, 3), (51, 51, 51)), io.BytesIO()
    image.save(file, "PNG")
    image.save(tmp_path / "private.png")
    url = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    records = [{"image": url, "factor": 2}, {"image": [[51]], "factor": 2}]
    assert [r["shade"] for r in entries.ask("/predict/shade", records)] == pytest.approx([0.4] * 2)
    for name in ["private.png", "absent.png"]:
        for body in [
            json.dumps({"image": {"path": str(tmp_path / name)}, "gain": 1}),
            f"image,gain\n{tmp_path / name},1\n",
        ]:
            response = fetch(entries, "/predict/shade", body)
            assert response.status == 422
            assert b"a server opens no file" in response.content


def test_a_new_project_is_served_as_it_predicts(tmp_path):
    run(WEFT, "new", tmp_path)
    model, weights = tmp_path / "model.weft", f"--weights={tmp_path}/run"
    run(
        *command(
            model, "train", f"--data={tmp_path}/train.csv", f"--out={tmp_path}/run", "--steps=3"
        )
    )
    with serve(model, weights, stderr=subprocess.PIPE) as server:
        [path] = [
            p for p in json.loads(fetch(server, "/openapi.json").content)["paths"] if "predict" in p
        ]
        expected = results(model, "predict", weights, lines=["cold rain", "the match"])
        assert server.ask(path, ["cold rain", "the match"]) == expected
        assert server.ask(path, {"text": "cold rain"}) == expected[0]
        assert server.ask(path, {"id": 7, "text": "cold rain", "label": "x"}) == expected[0]
        check_tables(server, path, expected)
        assert "mostly unknown" in fetch(server, path, '"qq zz"', JSON).headers["Weft-Note"]
        server.process.terminate()
        assert server.process.communicate()[1] == ""


def test_embeddings_are_those_of_the_command_in_any_company(tmp_path):
    checkpoint = tiny_encoder(transformers.BertModel, tmp_path)
    records = [json.dumps({"text": text}) for text in TEXTS]
    expected = [result["embedding"] for result in results(checkpoint, "embed", lines=records)]
    with serve(checkpoint, stderr=subprocess.PIPE) as server, ThreadPoolExecutor(4) as pool:
        create = client_of(server).embeddings.create
        lists = [TEXTS * count for count in [1, 7, 2, 12]]
        answers = list(pool.map(lambda texts: create(model="any", input=texts), lists))
        plain = create(model="any", input=TEXTS, encoding_format="float")
        blank = create(model="any", input=" ")
        assert [r["embedding"] for r in server.ask("/predict/embed", TEXTS)] == expected
        check_tables(
            server, "/predict/embed", server.ask("/predict/embed", ["cold rain", "the match"])
        )
        assert refused(server, "/v1/embeddings", {"input": [1, 2]})[0] == 400
        assert refused(server, "/v1/embeddings", {"input": "a", "dimensions": 5})[0] == 400
        # Its head would be random.
        assert refused(server, "/predict/classify", "a")[0] == 404
        server.process.terminate()
        assert "/predict/classify is not served" in server.process.communicate()[1]
    assert [one.embedding for one in plain.data] == expected
    assert (len(blank.data), blank.usage.total_tokens) == (1, 2)
    for texts, answer in zip(lists, answers, strict=True):
        assert answer.usage.total_tokens * len(TEXTS) == plain.usage.total_tokens * len(texts)
        for one in answer.data:
            assert one.embedding == pytest.approx(expected[one.index % len(TEXTS)], rel=1e-6)


def test_reranking_orders_the_scores_of_the_command(tmp_path):
    checkpoint = tiny_encoder(transformers.BertForSequenceClassification, tmp_path, num_labels=1)
    pairs = [json.dumps({"query": "Who?", "document": text}) for text in TEXTS]
    scores = [result["score"] for result in results(checkpoint, "rerank", lines=pairs)]
    with serve(checkpoint) as server:
        body = {"query": "Who?", "documents": TEXTS, "top_n": 4, "return_documents": True}
        found = server.ask("/v1/rerank", body)["results"]
    assert found == [
        {"index": at, "relevance_score": scores[at], "document": {"text": TEXTS[at]}}
        for at in sorted(range(len(TEXTS)), key=lambda at: -scores[at])[:4]
    ]
