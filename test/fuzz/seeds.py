"""Writes the first inputs of the fuzz targets into FOLDER/TARGET/corpus."""

import io
import json
import re
import struct
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy
import sentencepiece
from PIL import Image
from tokenizers import (
    AddedToken,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

ROOT = Path(__file__).resolve().parents[2]
TEXT = ["the cat sat on the café mat", "a dog's log, 1,5", "Zoë sat"]
QUESTION = {"id": 1, "question": "Who?", "answers": [{"text": "Zoë", "answer_start": 0}]}
DATA = [
    'Reviews\n\nid,text,label\r\n1,"a, ""b""\nc",1.0\n',
    '\ufeffsentence1\tsentence2\tscore\n"a\tb\t2,5\n',
    'text,label,s1\n"[\'a\' \'b\']","[1. nan]","[[1], []]"\n',
    "label;text\n1;é\n",
    "1 a warm film\n0 cold\n",
    '{"text": "Fine.", "label": 1}\n\n{"label": "-", "text": ""}\n',
    '[{"tokens": [1, 2], "x": [[0.5, 1e3], [2, 3]]},\n {"tokens": [], "x": []}]',
    "# text = du\n1-2\tdu"
    + "\t_" * 8
    + "\n1\tde"
    + "\t_" * 7
    + "\tSpaceAfter=No\n2\tle"
    + "\t_" * 8,
    "-DOCSTART- -X- O\n\nNew NNP B-LOC\nYork NNP I-LOC\nsleeps VBZ O\n",
    "#\tsource\n1\tNew\tB-LOC\tO\n2\tYork\tL-LOC\tU-PER\n",
    '{"tokens": ["a", 1], "ner_tags": ["B-X", null]}\n{"words": ["b"], "tags": [-1]}',
    "text\tlabel\na\t-1\tspare\nb\t+\nc\t-\n",
    '"a\\nb"\n""\n',
    json.dumps({"data": [{"paragraphs": [{"context": "Zoë sat", "qas": [QUESTION]}]}]}),
    json.dumps(QUESTION | {"context": "Zoë", "answers": {"text": ["Zoë"], "answer_start": [0]}}),
]


def sources() -> list[bytes]:
    folders = ["test/frontend", "test/models", "test/runtime", "test/lowering", "test/fixtures"]
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.weft")]
    cases = [path.read_bytes() for path in [*paths, *(ROOT / "test").rglob("*.schedule")]]
    lines = [[line for line in case.split(b"\n") if not line.startswith(b"#")] for case in cases]
    return [b"\n".join(each) for each in lines]


def character_map() -> bytes:
    """A trie that replaces "a" by "b". A unit holds an offset, a flag for a value, and a label."""
    units = [0] * 256
    units[ord("a")] = 1 << 10 | 1 << 8 | ord("a")
    units[ord("a") ^ 1] = 1 << 31
    return struct.pack("<257I", 4 * len(units), *units) + b"b\0"


def json_tokenizer(model, trainer, cutter, decoder) -> bytes:
    tokenizer = Tokenizer(model)
    steps = [normalizers.NFKD(), normalizers.BertNormalizer(), normalizers.Replace("``", '"')]
    steps.append(normalizers.Precompiled(character_map()))
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer, tokenizer.decoder = cutter, decoder
    tokenizer.train_from_iterator(TEXT, trainer)
    tokenizer.add_tokens([AddedToken("Zoë", lstrip=True, rstrip=True, single_word=True)])
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A [SEP]", special_tokens=[("[SEP]", 1)]
    )
    return tokenizer.to_str().encode()


def tokenizers() -> list[bytes]:
    usual = {"vocab_size": 30, "special_tokens": ["[UNK]", "[SEP]"], "show_progress": False}
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT),
        model_writer=pieces,
        vocab_size=26,
        hard_vocab_limit=False,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    return [
        pieces.getvalue(),
        json_tokenizer(
            models.WordPiece(unk_token="[UNK]"),
            trainers.WordPieceTrainer(**usual),
            pre_tokenizers.BertPreTokenizer(),
            decoders.WordPiece(),
        ),
        json_tokenizer(
            models.BPE(),
            trainers.BpeTrainer(**usual),
            pre_tokenizers.ByteLevel(),
            decoders.ByteLevel(),
        ),
        json_tokenizer(
            models.Unigram(),
            trainers.UnigramTrainer(**usual, unk_token="[UNK]"),
            pre_tokenizers.Metaspace(),
            decoders.Metaspace(),
        ),
    ]


def tensors() -> list[bytes]:
    arrays = {"a": np.ones((2, 3), np.float32), "b": np.ones(3, np.float16), "c": np.ones(())}
    return [safetensors.numpy.save(arrays, {"format": "weft", "version": "1"})]


def arrays() -> list[bytes]:
    def saved(array) -> bytes:
        file = io.BytesIO()
        np.save(file, array)
        return file.getvalue()

    return [saved(each) for each in (np.ones((2, 3), ">f2").T, np.arange(3), np.array(["é", "ab"]))]


def images() -> list[bytes]:
    def saved(mode: str, kind: str) -> bytes:
        file, exif = io.BytesIO(), Image.Exif()
        exif[0x112] = 6
        Image.new(mode, (3, 2)).save(file, kind, exif=exif)
        return file.getvalue()

    return [saved("CMYK", "JPEG"), saved("L", "JPEG"), saved("RGBA", "PNG"), saved("P", "PNG")]


def storage() -> list[bytes]:
    rows = {"shape": [2, 3, 5], "along": [0, 2], "balance": "balance/a"}
    kinds = [{"a": rows | {"type": kind}, "b": {"type": "bf16"}} for kind in ("int8", "int4")]
    return [json.dumps(kind).ljust(1024).encode() for kind in kinds]


def ptx() -> list[bytes]:
    """Each statement of the stand-in's own tests, in a kernel of its own."""
    tests = "".join(path.read_text() for path in sorted(ROOT.glob("test/cuda/tests/*.cpp")))
    (start,) = re.findall(r'R"\((\.version.*?)\)"', tests, re.DOTALL)
    statements = set(re.findall(r"(?:@!?%p\d )?[a-z]+\.[\w.]+ [^;\"]+", tests))
    return [f"{start}{statement};\n}}".encode() for statement in sorted(statements)]


if __name__ == "__main__":
    data = [text.encode() for text in DATA]
    seeds = {"source": sources(), "data": data, "tensors": tensors(), "tokenizer": tokenizers()}
    seeds |= {"array": arrays(), "image": images(), "storage": storage(), "ptx": ptx()}
    seeds["request"] = [b'{"a": [1], "b": 0.5, "c": true, "d": [{"e": "f"}]}', b"b1e-1"]
    for target, inputs in seeds.items():
        folder = Path(sys.argv[1]) / target / "corpus"
        folder.mkdir(parents=True, exist_ok=True)
        for index, content in enumerate(inputs):
            (folder / f"seed-{index}").write_bytes(content)
