"""Each layout of `tokenizer.json` gives the ids, offsets and decoded text of `tokenizers`."""

import json
import random

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, trainers
from tokenizers import pre_tokenizers as splits

from programs import ROOT, WEFT, run

PARTS = [
    ["the", "work", "License", "you", "any", "of", "copyright", "I'm", "they've", "DON'T"],
    ["Café", "naïve", "Ångström", "İstanbul", "Straße", "ΣΊΣΥΦΟΣ", "мир", "Привет", "ﬁn", "ǅ"],
    ["東京は", "日本の首都", "한국어", "ไทย", "हिन्दी", "العربية", "שלום", "한"],
    ["7", "42", "2019", "1,000.50", "1234567", "½", "①", "٣٤", "²"],
    ["👩\u200d👩\u200d👧", "🇫🇷", "👍🏽", "❤️", "🙂"],
    ["é", "ạ̇", "ạ̇", "́", "ño"],
    [".", ",", "...", "?!", "-", "—", "(", ")", "``", "''", "$", "+", "##", "▁", "¿", "_"],
]
GAPS = [" "] * 8 + ["", "", "  ", "   ", "\t", "\xa0", "\u3000", "\u2003", "\u200b", " \t "]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
THE_REST = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def mixed_lines(count, seed=0):
    draw = random.Random(seed)

    def part():
        return draw.choice(GAPS) + draw.choice(draw.choice(PARTS))

    return [
        "".join(part() for _ in range(draw.randrange(1, 9))) + draw.choice(GAPS[7:])
        for _ in range(count)
    ]


def over_bytes(*before, use_regex=False, normalizer=None, **options):
    last = splits.ByteLevel(add_prefix_space=False, use_regex=use_regex)
    trainer = trainers.BpeTrainer(vocab_size=700, initial_alphabet=splits.ByteLevel.alphabet())
    split = splits.Sequence([*before, last])
    return models.BPE(**options), trainer, normalizer, split, decoders.ByteLevel()


def over_characters(normalizer, split, strips=True):
    model = models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True)
    trainer = trainers.BpeTrainer(
        vocab_size=800, special_tokens=["<unk>", *BYTES], limit_alphabet=90
    )
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    steps += [decoders.Strip(" ", 1)] * strips
    return model, trainer, normalizer, split, decoders.Sequence(steps)


def unigram(normalizer, split):
    trainer = trainers.UnigramTrainer(vocab_size=400, unk_token="<unk>", special_tokens=["<unk>"])
    return models.Unigram(), trainer, normalizer, split, decoders.Metaspace()


def word_pieces(normalizer, split):
    trainer = trainers.WordPieceTrainer(vocab_size=600, special_tokens=["[UNK]"], limit_alphabet=90)
    return models.WordPiece(unk_token="[UNK]"), trainer, normalizer, split, decoders.WordPiece()


def isolating(digits):
    return splits.Split(Regex(CONTRACTIONS + digits + THE_REST), "isolated")


MARKS_SPACES = normalizers.Replace(" ", "▁")
KINDS = {
    "smollm2": lambda: over_bytes(splits.Digits(individual_digits=True), use_regex=True),
    "modernbert": lambda: over_bytes(use_regex=True, normalizer=normalizers.NFC()),
    "qwen": lambda: over_bytes(isolating(r"\p{N}"), normalizer=normalizers.NFC()),
    "llama3": lambda: over_bytes(isolating(r"\p{N}{1,3}"), ignore_merges=True),
    "llama2": lambda: over_characters(
        normalizers.Sequence([normalizers.Prepend("▁"), MARKS_SPACES]), None
    ),
    "mistral": lambda: over_characters(None, splits.Metaspace(prepend_scheme="first", split=False)),
    "gemma": lambda: over_characters(
        MARKS_SPACES, splits.Split(" ", "merged_with_previous"), False
    ),
    "flan-t5": lambda: unigram(
        normalizers.Sequence([normalizers.NFKC(), normalizers.Replace(Regex(" {2,}"), " ")]),
        splits.Metaspace(),
    ),
    "t5": lambda: unigram(
        normalizers.Strip(), splits.Sequence([splits.WhitespaceSplit(), splits.Metaspace()])
    ),
    "bert": lambda: word_pieces(normalizers.BertNormalizer(), splits.BertPreTokenizer()),
    "words": lambda: word_pieces(
        normalizers.NFKD(),
        splits.Sequence([splits.Whitespace(), splits.Punctuation(), splits.Digits()]),
    ),
}


def assert_agrees(file, folder):
    """Weft's offsets count bytes, and leave out the space before a token."""
    source = folder / "model.weft"
    source.write_text(
        "use generation (lines)\ndim token = 300000, place\n"
        "task read { predict ids: lines(place, token) }\n"
    )
    lines = mixed_lines(10_000)
    command = [WEFT, "interpret", source, "--", "tokenize", "--tokenizer", file]
    printed = run(*command, input="".join(line + "\n" for line in lines)).split("\n")[:-1]
    reference = Tokenizer.from_file(str(file))
    reference.no_padding()
    reference.no_truncation()
    reference.post_processor = None
    for line, ours in zip(lines, map(json.loads, printed), strict=True):
        theirs = reference.encode(line)
        assert ours["ids"] == theirs.ids, ascii(line)
        assert ours["text"] == reference.decode(theirs.ids, skip_special_tokens=False), ascii(line)
        covered = [line.encode()[begin:end].decode().strip() for begin, end in ours["offsets"]]
        assert covered == [line[begin:end].strip() for begin, end in theirs.offsets], ascii(line)


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_tokenizer_of_each_kind_agrees(kind, tmp_path):
    model, trainer, *parts = KINDS[kind]()
    tokenizer = Tokenizer(model)
    for name, part in zip(["normalizer", "pre_tokenizer", "decoder"], parts, strict=True):
        if part:
            setattr(tokenizer, name, part)
    trainer.show_progress = False
    corpus = (ROOT / "LICENSE").read_text().splitlines() + mixed_lines(40, seed=1)
    tokenizer.train_from_iterator(corpus, trainer)
    described = json.loads(tokenizer.to_str()) | {"added_tokens": []}
    (tmp_path / "tokenizer.json").write_text(json.dumps(described))
    assert_agrees(tmp_path / "tokenizer.json", tmp_path)


@pytest.mark.published
@pytest.mark.parametrize(
    "name",
    [
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "answerdotai/ModernBERT-base",
        "google/flan-t5-small",
        "google-t5/t5-small",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
        "sentence-transformers/all-MiniLM-L6-v2",
    ],
)
def test_a_published_tokenizer_agrees(name, tmp_path):
    try:
        file = hf_hub_download(name, "tokenizer.json")
    except OSError:
        pytest.skip(f"the hub does not serve {name} here")
    assert_agrees(file, tmp_path)
