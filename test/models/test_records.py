"""Fields read the same from every format, and predictions are written in every form."""

import csv
import gzip
import io
import json
import subprocess

import numpy as np
import pandas as pd
import pytest

from programs import as_lines, attempt
from readers import PIECES, reader

ROWS = [
    {
        "text": "a warm, café day",
        "genres": ["sport", "food"],
        "size": 1.5,
        "kind": "x",
        "label": 1,
        "v": [1.0, 2.5],
    },
    {"text": 'said "no"', "genres": [], "size": -2.0, "kind": "y", "label": 0, "v": [0.0, 1e-3]},
    {
        "text": "cold day",
        "genres": ["food"],
        "size": 3e5,
        "kind": "x",
        "label": 1,
        "v": [-1.0, 7.0],
    },
]
EXPECTED = [
    {
        "words": row["text"].split(),
        "read": row["text"].split(),
        "genres": sorted(row["genres"]),
        "size": row["size"],
        "kind": row["kind"],
        "label": str(row["label"]),
        "v": row["v"],
    }
    for row in ROWS
]
FRAME = pd.DataFrame(ROWS)
TYPED = FRAME.assign(genres=["food, sport", "", "food"], v=["1 2.5", "0 0.001", "-1 7"])
CLEAN = TYPED.to_csv(index=False)


def parquet(frame, **options) -> bytes:
    return frame.to_parquet(**options)


FORMS = {
    "lists.csv": FRAME.to_csv(),
    "arrays.csv": FRAME.assign(genres=FRAME.genres.map(np.array), v=FRAME.v.map(np.array)).to_csv(),
    "typed.csv": CLEAN,
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n",
    "title.csv": "My data\n\n" + CLEAN.replace("\ncold", "\n,,,,,\ncold"),
    "other-order.csv": TYPED[TYPED.columns[::-1]]
    .rename(columns=str.upper)
    .assign(extra=1)
    .to_csv(),
    "european.csv": TYPED.assign(label=[1.0, 0.0, 1.0])
    .astype({"label": str})
    .to_csv(sep=";", decimal=","),
    "tabs.tsv": TYPED.to_csv(sep="\t", index=False, quoting=csv.QUOTE_NONE),
    "zipped": gzip.compress(CLEAN.encode()),
    "lines.jsonl": as_lines(ROWS),
    "array.json": json.dumps(ROWS, indent=2),
    "plain.parquet": parquet(FRAME),
    "unnamed": parquet(
        FRAME.astype({"kind": "category", "size": "float32"}), compression="zstd", row_group_size=1
    ),
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    task = reader(
        tmp_path_factory.mktemp("table"),
        "dim vocab, genre, kind, class = learned\ndim seq\ndim pair = 2",
        """words = words_field("text", seq, vocab)
        genres = labels_field("genres", genre)
        number = number_field("size")
        category = category_field("kind", kind)
        label = label_field("label", class)
        values = vector_field("v", pair)
        predict read: words, genres: genres, size: number, kind: category,
                label: label, v: values""",
        loss="sum(words) + sum(genres * genre) + number / 1e5 + category + label + sum(values)",
    )
    task.train(task.write("clean.csv", CLEAN))
    return task


@pytest.mark.parametrize("name", FORMS)
def test_one_table_reads_alike_and_gives_the_same_weights_in_every_format(table, name):
    data = table.write(name, FORMS[name])
    # A row of empty cells keeps its place.
    assert [answer for answer in table.predict(data) if answer] == EXPECTED
    table.train(data, out=f"run-{name}")
    for file in ("state-1.safetensors", "weights.safetensors", "vocabularies.json"):
        assert (table.folder / f"run-{name}" / file).read_bytes() == (
            table.folder / "run" / file
        ).read_bytes()


def test_arrays_in_a_folder_are_the_columns(table):
    for name, column in TYPED.assign(v=FRAME.v).items():
        array = np.array(column.tolist())
        file = io.BytesIO()
        np.save(file, np.asfortranarray(array.astype(">f8")) if name == "v" else array)
        table.write(f"arrays/{name}.npy", file.getvalue())
    assert table.predict(table.folder / "arrays") == EXPECTED
    table.write("arrays/v.npy", file.getvalue()[:-3])
    assert "v.npy: is cut off" in table.refusal(table.folder / "arrays")


def test_flags_bind_other_headings_and_numbers(table):
    data = table.write(
        "renamed.csv", TYPED.rename(columns={"text": "Review", "size": "cm"}).to_csv(index=False)
    )
    assert "has no column 'text'; the columns are 1 'Review', 2 'genres'" in table.refusal(data)
    assert table.predict(data, "--text=review", "--column=size=cm") == EXPECTED
    data = table.write("headless.csv", TYPED.to_csv(index=False, header=False))
    numbers = [f"--column={name}={place}" for place, name in enumerate(TYPED, 1)]
    assert table.predict(data, *numbers) == EXPECTED
    assert "where NAME is 'text' or" in table.attempt("predict", data, "--column=txt=1").stderr


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bad.csv", CLEAN.replace("-2.0", "tall"), "bad.csv:3: column 'size': expected a number"),
        (
            "bad.csv",
            CLEAN.replace("-2.0", '"-2,0"'),
            "bad.csv:3: column 'size': '-2,0' is not a number",
        ),
        ("bad.csv", CLEAN.replace("-1 7", "-1 7 2"), "bad.csv:4: column 'v': has 3 along 'pair'"),
        ("bad.csv", CLEAN.replace("cold day", "cold, day"), "bad.csv:4: has 7 cells"),
        ("bad.csv", CLEAN.replace("kind", "KIND,Kind"), "two columns have the heading"),
        ("bad.csv", CLEAN.encode("utf-16"), "--encoding"),
        (
            "bad.jsonl",
            as_lines([ROWS[0], ROWS[1] | {"kind": ["x"]}]),
            "bad.jsonl:2: column 'kind': expected a text",
        ),
        (
            "bad.parquet",
            parquet(FRAME.assign(size=["1", "2", "big"])),
            "bad.parquet:3: column 'size'",
        ),
        ("bad.parquet", parquet(FRAME)[:-9], "bad.parquet: is Parquet that is cut off"),
        (
            "bad.parquet",
            parquet(FRAME)[:-99] + parquet(FRAME)[-8:],
            "bad.parquet: cannot be read as Parquet",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_record_is_named_by_file_line_and_column(table, name, content, message):
    assert message in table.refusal(table.write(name, content), command="eval")


def test_incomplete_records_are_skipped_in_training_and_keep_their_row_in_predictions(table):
    rows = [
        ROWS[0] | {"label": -1, "text": "never learned"},
        ROWS[0],
        ROWS[1] | {"size": None},
        ROWS[1] | {"label": 2},
    ]
    data = table.write("gaps.jsonl", as_lines(rows))
    assert "were skipped: 2, the first at " in table.train(data, out="gaps")
    assert "never" not in (table.folder / "gaps/vocabularies.json").read_text()
    data = table.write("gaps.jsonl", as_lines([rows[2] | {"id": "q"}, ROWS[0] | {"id": 7}]))
    assert table.predict(data) == [{"id": "q"}, {"id": 7} | EXPECTED[0]]
    array = subprocess.run(
        [*table.command, "predict", "--weights", table.folder / "run", "--data", data, "--npy=v"],
        capture_output=True,
        check=True,
    )
    np.testing.assert_array_equal(np.load(io.BytesIO(array.stdout)), [[np.nan, np.nan], [1, 2.5]])


def test_a_row_of_empty_cells_keeps_its_place_in_predictions(tmp_path):
    task = reader(tmp_path, "", 'x = number_field("x")\npredict x: x', loss="x")
    task.train(task.write("train.csv", "x\n1\n"))
    for rows in ['x\n1\n""\n\n3\n', "x,y\n1,\n,\n\n3,\n"]:
        assert task.predict(task.write("gaps.csv", rows)) == [{"x": 1}, {}, {"x": 3}]


def test_text_in_a_csv_stays_text(tmp_path):
    names = ["=1+1", "+x", "@a", "-1", "-a", 'a,"b"', "two\nlines"]
    task = reader(
        tmp_path,
        "dim class = learned",
        'label = label_field("label", class)\npredict label: label, is: real(class == label)',
        loss="label",
    )
    data = task.write(
        "labels.jsonl",
        as_lines([*({"id": name, "label": name} for name in names), {"id": 0, "label": -2}]),
    )
    task.train(data)
    header, *rows = csv.reader(io.StringIO(task.output(data, "--csv")))
    assert header[:4] == ["id", "label", "is.-2", "is.-1"]
    assert [row[:2] for row in rows[:-1]] == [
        [name, name] for name in ["'=1+1", "'+x", "'@a", "-1", "'-a", *names[5:]]
    ]
    assert {len(row) for row in rows} == {len(header)}


def test_sets_of_labels_are_scored_and_an_unseen_member_is_missed(tmp_path):
    task = reader(
        tmp_path,
        "dim class = learned",
        """gold = labels_field("labels", class)
        guess = class == position_of("a", class)
        report micro: micro_f1(guess, gold), macro: macro_f1(guess, gold)
        report exact: sum(guess != gold) == 0
        predict labels: gold""",
        loss="sum(gold)",
    )
    task.train(task.write("train.csv", 'labels\n"b,a"\nc\n'))
    figures = task.evaluate(task.write("test.csv", 'labels\na\n"a;b"\na|new\nb\n'))
    assert figures["micro"] == pytest.approx(2 * 3 / (4 + 6))
    assert figures["macro"] == pytest.approx((2 * 3 / (4 + 3) + 0 + 0) / 3)
    assert figures["exact"] == 0.25
    columns = task.write("columns.csv", "c,b,a\n1,0,true\n0,0,0\n")
    assert task.predict(columns, "--column=labels=a,b,c") == [
        {"labels": ["a", "c"]},
        {"labels": []},
    ]
    result = attempt(
        *task.command,
        "train",
        "--data",
        task.write("no-a.csv", "labels\nb\n"),
        "--valid",
        columns,
        "--pair=x",
        "--out",
        tmp_path / "other",
    )
    assert "has no such field" in result.stderr


def test_each_of_several_labels_is_wrong_only_where_it_is_unseen(tmp_path):
    task = reader(
        tmp_path,
        "dim colour, shape = learned",
        """first = label_field("colour", colour)
        second = label_field("shape", shape)
        report colours: position_of("red", colour) == first
        report shapes: position_of("box", shape) == second""",
        loss="first + second",
    )
    task.train(task.write("train.csv", "colour,shape\nred,box\nblue,orb\n"))
    figures = task.evaluate(
        task.write("test.csv", "colour,shape\nred,box\nred,cone\nred,orb\npink,box\n")
    )
    assert (figures["colours"], figures["shapes"]) == (0.75, 0.5)


TREEBANK = "".join(
    "\t".join([str(place), word, "_", tag, "_", "_", str(head), "dep", "_", "_"]) + "\n"
    for place, (word, tag, head) in enumerate(
        [("Cats", "NOUN", 2), ("sleep", "VERB", 0), (".", "PUNCT", 2)], 1
    )
)


def test_tags_and_heads_align_with_words_and_with_their_first_tokens(tmp_path):
    task = reader(
        tmp_path,
        "dim tag = learned\ndim seq, word\ndim vocab = 64",
        """tokens, segments, starts = subwords_field("words", seq, vocab, word, "cls:0 A:0 sep:0")
        tags = tags_field("upos", word, tag)
        heads = heads_field("head", word)
        predict tags: tags, heads: heads, starts: starts""",
        loss="sum(tags + heads + starts) + sum(tokens)",
    )
    data = task.write("bank.conllu", "# text = Cats sleep.\n" + TREEBANK)
    task.train(data, "--tokenizer", PIECES)
    record = {"words": ["Cats", "sleep", "."], "upos": ["NOUN", "VERB", "PUNCT"], "head": [2, 0, 2]}
    [answer] = task.predict(data)
    assert (answer["words"], answer["tags"], answer["heads"]) == tuple(record.values())
    assert answer["starts"][0] == 1
    assert task.predict(task.write("bank.jsonl", as_lines([record]))) == [answer]
    for change, message in [
        ({"head": [2, 0]}, "has 2 items, for 3 words"),
        ({"head": [2, 0, 4]}, "the head of word 3"),
    ]:
        assert message in task.refusal(task.write("bad.jsonl", as_lines([record | change])))


def test_entities_of_any_scheme_are_found_and_scored(tmp_path):
    task = reader(
        tmp_path,
        "dim vocab, tag = learned\ndim seq",
        """words = words_field("tokens", seq, vocab)
        tags = tags_field("ner_tags", seq, tag)
        predict tags: tags, probabilities: select(tag == tags, 1 / (seq + 1), 0),
                known: words > 0""",
        loss="sum(tags + words)",
    )
    task.train(task.write("train.txt", "-DOCSTART- O\n\nNew I-LOC\nYork I-LOC\nsleeps O\n"))
    for name, content in [
        ("bilou.txt", "New B-LOC\nYork L-LOC\n"),
        ("iob2.csv", "tokens,ner_tags\nNew York,B-LOC I-LOC\n"),
    ]:
        [answer] = task.predict(task.write(name, content))
        assert answer["entities"] == [
            {"type": "LOC", "start": 0, "end": 2, "text": "New York", "score": 0.75}
        ]


def test_two_texts_have_a_dimension_each_and_tokens_are_decoded(tmp_path):
    task = reader(
        tmp_path,
        "dim from, to\ndim vocab = 64",
        """source = text_field("source", from, vocab, "cls:0 A:0").tokens
        target = text_field("target", to, vocab, "A:0").tokens
        mask = token_named("[SEP]", vocab)
        special = is_special(source)
        predict source: select(special, mask, source), target: target, first: target[to: 0]""",
        loss="sum(source) + sum(target)",
    )
    data = task.write("pairs.tsv", "source\ttarget\na b c\td e\n")
    task.train(data, "--tokenizer", PIECES)
    assert task.predict(data) == [{"source": "[SEP] a b c", "target": "d e", "first": "d"}]
    assert len(task.predict(data, "--ids")[0]["source"]) == 4


def test_a_conversation_marks_its_answers_and_its_text_stays_text(tmp_path):
    task = reader(
        tmp_path,
        "dim seq\ndim vocab = 64",
        """tokens, answers = conversation_field("messages|conversations", seq, vocab,
                                                opening: "[CLS]", closing: "[SEP] .")
        special = is_special(tokens)
        dim said = seq where answers
        predict said: tokens[seq: said], specials: sum(special)""",
        loss="sum(tokens * answers)",
    )
    turns = [("user", "a b"), ("assistant", "c d"), ("user", "e"), ("assistant", "a")]
    data = task.write(
        "chat.jsonl",
        as_lines([{"messages": [{"role": role, "content": text} for role, text in turns]}]),
    )
    task.train(data, "--tokenizer", PIECES)
    expected = [{"said": "c d [SEP] a [SEP]", "specials": 8}]
    assert task.predict(data) == expected
    shared = [
        {"from": "gpt" if role == "assistant" else "human", "value": text} for role, text in turns
    ]
    assert (
        task.predict(task.write("chat.parquet", parquet(pd.DataFrame([{"conversations": shared}]))))
        == expected
    )
    spelled = task.write(
        "spelled.jsonl", as_lines([{"messages": [{"role": "assistant", "content": "[SEP]"}]}])
    )
    assert task.predict(spelled)[0]["said"].count("[SEP]") == 1


def test_texts_are_read_from_a_folder_for_each_class_and_from_bare_lines(tmp_path):
    task = reader(
        tmp_path,
        "dim vocab, class = learned\ndim seq",
        """words = words_field("review", seq, vocab)
        label = label_field("verdict", class)
        predict count: sum(words > 0)""",
        loss="sum(words) + label",
    )
    task.write("reviews/good/1.txt", "fine\r\nfilm")
    task.write("reviews/bad/1.txt", "dull")
    task.write("reviews/README", "about")
    assert "were passed over: 1" in task.train(tmp_path / "reviews")
    assert '"good"' in (tmp_path / "run/vocabularies.json").read_text()
    assert (
        task.output(tmp_path / "reviews")
        == f"{tmp_path}/reviews/bad/1.txt\t1\n{tmp_path}/reviews/good/1.txt\t2\n"
    )
    assert task.output(task.write("lines", "Review, dull film\n\nfine\n")) == "2\n\n1\n"
