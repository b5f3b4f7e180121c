"""Every kind of SentencePiece model gives the ids that its own library does."""

import io
import json
import random

import pytest
import sentencepiece

from named import command
from programs import ROOT, attempt, run
from test_tokenizers import HARD, corpus, scrambled

MODEL = ROOT / "bench/roofline.weft"
OPTIONS = [
    {},
    {"byte_fallback": True, "vocab_size": 700},
    {"user_defined_symbols": ["th", "the", "ﬁ", "runs"], "treat_whitespace_as_suffix": True},
    {"normalization_rule_name": "identity", "remove_extra_whitespaces": False},
    {"normalization_rule_name": "nmt_nfkc_cf", "add_dummy_prefix": False},
]


def trained(**options) -> bytes:
    model = io.BytesIO()
    usual = {"vocab_size": 400, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus()), model_writer=model, **usual | options
    )
    return model.getvalue()


@pytest.mark.parametrize("options", OPTIONS, ids=range(len(OPTIONS)))
@pytest.mark.parametrize("kind", ["unigram", "bpe", "char", "word"])
def test_ids_are_the_librarys(kind, options, tmp_path):
    model = trained(model_type=kind, **options)
    (tmp_path / "pieces.model").write_bytes(model)
    lines = HARD + corpus() + scrambled(500) + ["." * count for count in range(1, 30)]
    flags = ["tokenize", "--tokenizer", tmp_path / "pieces.model"]
    printed = run(*command(MODEL, *flags), input="".join(line + "\n" for line in lines))
    library = sentencepiece.SentencePieceProcessor(model_proto=model)
    for line, found in zip(lines, printed.split("\n")[:-1], strict=True):
        ours, theirs = json.loads(found)["ids"], library.encode(line)
        # The library's versions differ in a tie, as of "w ww" with "ww w".
        assert sorted(ours) == sorted(theirs) if kind == "unigram" else ours == theirs, line
        assert library.decode(ours) == library.decode(theirs), line


def test_a_damaged_model_is_read_or_refused(tmp_path):
    model, draw = trained(normalization_rule_name="identity", vocab_size=150), random.Random(0)
    statuses = set()
    for _ in range(20):
        damaged = bytearray(model)
        damaged[draw.randrange(len(model))] = draw.randrange(256)
        (tmp_path / "pieces.model").write_bytes(damaged[: draw.choice([None, len(model) // 2])])
        flags = ["tokenize", "--tokenizer", tmp_path / "pieces.model"]
        result = attempt(*command(MODEL, *flags), input=HARD[0])
        assert result.returncode == 0 or "is not a SentencePiece model" in result.stderr
        statuses.add(result.returncode)
    assert statuses == {0, 1}
