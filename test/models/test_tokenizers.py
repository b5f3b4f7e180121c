"""Text becomes the ids that transformers gives it, and tokenizers come in and go back out."""

import json
import random
from pathlib import Path

import pytest
import sentencepiece
import tokenizers
import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import save_file

from programs import ROOT, WEFT, attempt, run

SHARED = ROOT.parent / "shared/data"
TOKENIZER_FILES = ["*.model", "*token*.json", "vocab.*", "merges.txt"]

MODEL = """
const text_cleanup = "%s"
param weight: [] = 0
entry scale(x: []) -> (y: []) { return x * weight }
use generation (lines)
dim token = 300000, place
task read { predict ids: lines(place, token, length: 999) }
checkpoint huggingface {
  export model_type: "%s"
  %s
  weight = "weight"
}
"""

LEARNING = """
use data (stream)
use optim (adamw)
dim vocab = 300, seq
task learn {
  tokens, following, characters = stream(seq, vocab, length: 4, unit: "%s")
  minimize weight * characters
  optimizer adamw(0.1)
}
"""

HARD = [
    "Café naïve Ångström ÉCOLE İstanbul Straße ΣΊΣΥΦΟΣ ǅ ﬁn ½ ①",
    "cafe\u0301 a\u0323\u0307 a\u0307\u0323 \u0301lone",
    "東京は日本の首都です。한국어 ไทย हिन्दी العربية",
    "👩\u200d👩\u200d👧 🇫🇷 👍🏽 ❤\ufe0f",
    "bell\x07 del\x7f soft\xadhyphen zero\u200bwidth \ufffd \ue000 vowel\u180egap",
    "   runs   of \t spaces\xa0and\u3000others\u2003   ",
    "I'm sure they've 'quoted' ``this'', DON'T you? $3.50+4^2 `x` ¿no? 1,000, 2019,",
    "[CLS] a [MASK]. <|endoftext|> <sep>b <mask> ##ing",
    "a" * 100 + " " + "a" * 101 + " " + "the" * 40,
    "",
]


def scrambled(lines: int) -> list[str]:
    draw = random.Random(0)
    letters = "".join(HARD[:-3]) + " " * 40
    return ["".join(draw.choices(letters, k=draw.randrange(1, 40))) for _ in range(lines)]


def corpus() -> list[str]:
    return (ROOT / "LICENSE").read_text().splitlines() + HARD[:3] + HARD[6:7]


class Imported:
    """A model with one weight, and the tokenizer files in `folder / "saved"`."""

    def __init__(self, folder: Path, kind: str, file: str = ""):
        self.folder, self.source, self.weights = folder, folder / "model.weft", folder / "weights"
        file = file or "spiece.model" * (kind == "xlnet")
        cleanup = "quotes nfkd strip_accents" * (kind == "xlnet")
        self.source.write_text(MODEL % (cleanup, kind, f'tokenizer "{file}"' if file else ""))
        saved = folder / "saved"
        (saved / "config.json").write_text(json.dumps({"model_type": kind}))
        save_file({"weight": torch.tensor(1.0)}, saved / "model.safetensors")
        result = attempt(WEFT, "import", self.source, saved, "-o", self.weights)
        assert result.returncode == 0, result.stderr
        self.notes = result.stderr

    def tokenize(self, lines: list[str], *flags) -> list[dict]:
        command = [WEFT, "interpret", self.source, "--", "tokenize", "--weights", self.weights]
        printed = run(*command, *flags, input="".join(line + "\n" for line in lines))
        return [json.loads(line) for line in printed.split("\n")[:-1]]

    def exported(self):
        run(WEFT, "export", self.source, self.weights, "-o", self.folder / "exported")
        return transformers.AutoTokenizer.from_pretrained(self.folder / "exported")

    def assert_agrees(self, reference, lines: list[str], *flags):
        expected = reference(lines, add_special_tokens=False)["input_ids"]
        found = self.tokenize(lines, "--markers", *flags)
        for line, ours, theirs in zip(lines, found, expected, strict=True):
            assert ours["ids"] == theirs, line

    def assert_agrees_whole(self, reference, lines: list[str]):
        """With the special tokens around each text."""
        command = [WEFT, "interpret", self.source, "--", "predict", "read", "--markers"]
        printed = run(*command, "--weights", self.weights, input="\n".join(lines))
        found = [json.loads(line)["ids"] for line in printed.split("\n")[:-1]]
        assert found == reference(lines)["input_ids"]

    def assert_agrees_there_and_back(self, lines: list[str]):
        reference = transformers.AutoTokenizer.from_pretrained(self.folder / "saved")
        self.assert_agrees_whole(reference, lines)
        assert self.exported()(lines, lines)["input_ids"] == reference(lines, lines)["input_ids"]
        run(WEFT, "import", self.source, self.folder / "exported", "-o", self.weights)
        self.assert_agrees_whole(reference, lines)


def saved_folder(folder: Path) -> Path:
    (folder / "saved").mkdir()
    return folder / "saved"


def save_small(kind: str, form: str, options: dict, folder: Path):
    """Returns the tokenizer as transformers reads those files."""
    if kind == "bert":
        small = tokenizers.BertWordPieceTokenizer(lowercase=options["do_lower_case"])
        small.train_from_iterator(corpus(), 600, min_frequency=1, show_progress=False)
    else:
        small = tokenizers.ByteLevelBPETokenizer()
        small.train_from_iterator(corpus(), 700, 1, False, special_tokens=["<|endoftext|>"])
    if form == "json":
        small.save(str(folder / "tokenizer.json"))
    else:
        small.save_model(str(folder))
    (folder / "tokenizer_config.json").write_text(json.dumps(options))
    reader = transformers.BertTokenizer if kind == "bert" else transformers.GPT2Tokenizer
    return reader.from_pretrained(folder)


def xlnet_tokenizer(model: Path):
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(model))
    vocab = [(pieces.id_to_piece(i), pieces.get_score(i)) for i in range(len(pieces))]
    return transformers.XLNetTokenizer(vocab=vocab)


@pytest.mark.parametrize("form", ["json", "plain"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("bert", {"do_lower_case": False}),
        ("bert", {"do_lower_case": True}),
        ("bert", {"do_lower_case": True, "strip_accents": False, "tokenize_chinese_chars": False}),
        ("gpt2", {}),
        ("gpt2", {"add_prefix_space": True}),
    ],
)
def test_small_tokenizers_agree_there_and_back(kind, options, form, tmp_path):
    reference = save_small(kind, form, options, saved_folder(tmp_path))
    model, lines = Imported(tmp_path, kind), HARD + corpus() + scrambled(300)
    model.assert_agrees(reference, lines)
    model.assert_agrees_whole(reference, HARD[:3])
    again = model.exported()
    assert dict(again(lines, lines[::-1])) == dict(reference(lines, lines[::-1]))


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_offsets_and_decoding_agree_and_markers_stay_text(kind, tmp_path):
    reference = save_small(kind, "json", {"do_lower_case": True}, saved_folder(tmp_path))
    model, lines = Imported(tmp_path, kind), [HARD[0], HARD[2][:12], "👍🏽", *HARD[6:8]]
    for line, ours in zip(lines, model.tokenize(lines), strict=True):
        theirs = reference(
            line, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
        )
        assert ours["ids"] == theirs["input_ids"]
        assert ours["pieces"] == theirs.tokens()
        assert ours["text"] == reference.backend_tokenizer.decode(ours["ids"], False)
        covered = [line.encode()[begin:end].decode().strip() for begin, end in ours["offsets"]]
        assert covered == [line[begin:end].strip() for begin, end in theirs["offset_mapping"]]


def test_tokens_that_a_user_added_are_found_in_text(tmp_path):
    reference = save_small("bert", "json", {"do_lower_case": True}, saved_folder(tmp_path))
    reference.add_tokens(["Zürich", tokenizers.AddedToken("CO2", normalized=False)])
    reference.save_pretrained(tmp_path / "saved")
    Imported(tmp_path, "bert").assert_agrees(reference, ["ZURICH's CO2, co2 and xzürichx"])


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_a_word_of_a_million_letters_is_read(kind, tmp_path):
    reference = save_small(kind, "json", {"do_lower_case": True}, saved_folder(tmp_path))
    Imported(tmp_path, kind).assert_agrees(reference, ["the" * 333_333, "a" + " " * 100_000 + "b"])


@pytest.mark.parametrize(
    ("part", "change", "named"),
    [
        ("normalizer", {"type": "Nmt"}, '"type": "Nmt"'),
        ("pre_tokenizer", {"type": "UnicodeScripts"}, '"type": "UnicodeScripts"'),
        ("model", {"dropout": 0.1}, '"dropout": 0.1'),
        ("model", {"end_of_word_suffix": "</w>"}, '"end_of_word_suffix": "</w>"'),
        ("model", {"novelty": 1}, '"novelty": 1'),
        ("model", {"merges": ["語語 a"]}, "which the vocabulary lacks"),
        ("model", {"unk_token": 5}, "is not laid out as a tokenizer is"),
        ("model", {"vocab": {"a": 2**30}}, "far outside its vocabulary"),
        *[("model", {"vocab": {"a": id_}}, "a whole number") for id_ in [2**32, 1e44, "b"]],
        ("post_processor", {"type": "Novel"}, '"type": "Novel"'),
        ("decoder", {"type": "CTC"}, '"type": "CTC"'),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(part, change, named, tmp_path):
    save_small("gpt2", "json", {}, saved_folder(tmp_path))
    file = tmp_path / "saved/tokenizer.json"
    description = json.loads(file.read_text())
    file.write_text(json.dumps(description | {part: (description[part] or {}) | change}))
    model = Imported(tmp_path, "gpt2")
    assert named in model.notes
    assert not (model.weights / "tokenizer.json").exists()
    result = attempt(WEFT, "interpret", model.source, "--", "tokenize", "--tokenizer", file)
    assert result.returncode == 1
    assert named in result.stderr


@pytest.fixture(scope="module")
def small_pieces(tmp_path_factory) -> Path:
    prefix = tmp_path_factory.mktemp("pieces") / "spiece"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus()),
        model_prefix=prefix,
        vocab_size=400,
        control_symbols="<cls>,<sep>,<pad>,<mask>,<eod>,<eop>",
        minloglevel=2,
    )
    return prefix.with_suffix(".model")


def test_sentencepiece_is_cleaned_up_there_and_back(small_pieces, tmp_path):
    (saved_folder(tmp_path) / "spiece.model").symlink_to(small_pieces)
    model, reference = Imported(tmp_path, "xlnet"), xlnet_tokenizer(small_pieces)
    lines = HARD[:3] + HARD[5:] + corpus()
    model.assert_agrees(reference, lines)
    assert dict(model.exported()(lines, lines)) == dict(reference(lines, lines))
    assert (tmp_path / "exported/spiece.model").read_bytes() == small_pieces.read_bytes()


def test_a_unigram_model_that_transformers_saved_is_read(small_pieces, tmp_path):
    reference = xlnet_tokenizer(small_pieces)
    reference.save_pretrained(saved_folder(tmp_path))
    Imported(tmp_path, "xlnet").assert_agrees(reference, HARD[:3] + HARD[5:] + corpus())


ADDED = [
    tokenizers.AddedToken("Zürich"),
    tokenizers.AddedToken("CO2", normalized=False),
    tokenizers.AddedToken("<strips>", lstrip=True, rstrip=True, normalized=False),
    tokenizers.AddedToken("ing", single_word=True, normalized=False),
]
WITH_ADDED = [
    "ZURICH's CO2, co2 and xZürichx, ing and using ing_ é ing",
    "the\u3000\xa0<strips>\u2003 work <entity>of <mask> [MASK] <extra_id_0> <extra_id_99></s>",
    *HARD[:3],
]


def save_with_added(reference, folder: Path, keeps_json: bool):
    """Without a tokenizer.json, the folder is as transformers 4 wrote it."""
    reference.add_tokens(ADDED)
    reference.add_special_tokens({"extra_special_tokens": ["<entity>"]}, False)
    reference.save_pretrained(folder)
    if not keeps_json:
        path = folder / "tokenizer_config.json"
        tokens = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
        listed = {"added_tokens_decoder": {token.pop("id"): token for token in tokens}}
        path.write_text(json.dumps(json.loads(path.read_text()) | listed))
        (folder / "tokenizer.json").unlink()


@pytest.mark.parametrize("route", ["json", "named", "plain"])
@pytest.mark.parametrize("kind", ["bert", "roberta", "xlnet", "t5"])
def test_added_and_special_tokens_survive_every_route(kind, route, small_pieces, tmp_path):
    saved = saved_folder(tmp_path)
    file = {"bert": "vocab.txt", "roberta": "vocab.json"}.get(kind, "spiece.model")
    if kind == "bert":
        save_small(kind, "plain", {"do_lower_case": True}, saved)
    elif kind == "roberta":
        save_small(kind, "plain", {}, saved)
    else:
        (saved / file).write_bytes(
            (t5_pieces(tmp_path) if kind == "t5" else small_pieces).read_bytes()
        )
    (saved / "config.json").write_text(json.dumps({"model_type": kind}))
    save_with_added(transformers.AutoTokenizer.from_pretrained(saved), saved, route != "plain")
    model = Imported(tmp_path, kind, "tokenizer.json" if route == "json" else file)
    model.assert_agrees_there_and_back(WITH_ADDED)


def t5_pieces(folder: Path) -> Path:
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus()),
        model_prefix=folder / "t5",
        vocab_size=400,
        minloglevel=2,
        **ids,
    )
    return folder / "t5.model"


def test_a_bare_sentencepiece_model_gets_the_tokens_of_its_class(tmp_path):
    (saved_folder(tmp_path) / "spiece.model").symlink_to(t5_pieces(tmp_path))
    model = Imported(tmp_path, "t5")
    model.assert_agrees_there_and_back(WITH_ADDED + HARD[3:7] + scrambled(300) + ["a▁▁b ▁ ▁eeeee"])


def test_a_sentencepiece_model_of_merges_keeps_its_start_and_added_tokens(tmp_path):
    prefix = saved_folder(tmp_path) / "tokenizer"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus()),
        model_prefix=prefix,
        model_type="bpe",
        vocab_size=400,
        minloglevel=2,
    )
    options = {"add_bos_token": True, "added_tokens_decoder": {"400": {"content": "<turn>"}}}
    (tmp_path / "saved/tokenizer_config.json").write_text(json.dumps(options))
    pieces = sentencepiece.SentencePieceProcessor(model_file=f"{prefix}.model")

    def reference(_):
        return {"input_ids": [[pieces.bos_id(), *pieces.encode("the work"), 400]]}

    model = Imported(tmp_path, "llama", "tokenizer.model")
    model.assert_agrees_whole(reference, ["the work<turn>"])
    run(WEFT, "export", model.source, model.weights, "-o", tmp_path / "exported")
    run(WEFT, "import", model.source, tmp_path / "exported", "-o", model.weights)
    model.assert_agrees_whole(reference, ["the work<turn>"])


@pytest.mark.parametrize("name", ["BertJapaneseTokenizer", "XLMRobertaTokenizer"])
def test_a_vocabulary_of_an_unknown_class_is_refused_by_name(name, tmp_path):
    options = {"do_lower_case": True}
    save_small("bert", "plain", options, saved_folder(tmp_path))
    (tmp_path / "saved/tokenizer_config.json").write_text(json.dumps({"tokenizer_class": name}))
    model = Imported(tmp_path, "bert")
    assert name in model.notes
    assert not (model.weights / "tokenizer.json").exists()


def test_a_stored_model_without_cleanup_gets_none(small_pieces, tmp_path):
    (saved_folder(tmp_path) / "spiece.model").symlink_to(small_pieces)
    model = Imported(tmp_path, "xlnet")
    (model.weights / "tokenizer_cleanup.json").unlink()
    line = "the ``Work''"
    plain = sentencepiece.SentencePieceProcessor(model_file=str(small_pieces)).encode(line)
    assert model.tokenize([line])[0]["ids"] == plain
    assert model.tokenize([line], "--tokenizer", small_pieces)[0]["ids"] == plain
    (model.weights / "tokenizer.model").unlink()
    assert model.tokenize([line], "--tokenizer", small_pieces)[0]["text"] == 'the "Work"'


@pytest.mark.parametrize("unit", ["pieces", "characters", "words"])
def test_a_learned_tokenizer_is_exported(unit, tmp_path):
    saved_folder(tmp_path)
    model, lines = Imported(tmp_path, "gpt2"), corpus()
    model.source.write_text(LEARNING % unit + model.source.read_text())
    model.weights = tmp_path / "run"
    flags = ["--data", "-", "--steps", 1, "--out", model.weights]
    run(WEFT, "interpret", model.source, "--", "train", *flags, input="\n".join(lines))
    # transformers applies SentencePiece's table to stacked accents in its own way.
    lines.remove(HARD[1])
    model.assert_agrees(model.exported(), [*lines, "unseen ж"])


def wikitext() -> list[str]:
    if not (SHARED / "wikitext-2/test.txt").exists():
        pytest.skip(f"{SHARED} is absent")
    return (SHARED / "wikitext-2/test.txt").read_text().split("\n")[:-1]


def test_the_published_sentencepiece_model_agrees(tmp_path):
    lines, pieces = wikitext(), SHARED / "xlnet/spiece.model"
    (saved_folder(tmp_path) / "spiece.model").symlink_to(pieces)
    Imported(tmp_path, "xlnet").assert_agrees(xlnet_tokenizer(pieces), lines)


@pytest.mark.published
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("distilbert/distilgpt2", "gpt2"),
        ("google-bert/bert-base-cased", "bert"),
        ("google-bert/bert-base-uncased", "bert"),
        ("dslim/bert-base-NER", "bert"),
        ("FacebookAI/roberta-base", "roberta"),
        ("FacebookAI/xlm-roberta-base", "xlm-roberta"),
        ("google-t5/t5-small", "t5"),
    ],
)
def test_published_tokenizers_agree(name, kind, tmp_path):
    lines = wikitext() + HARD + scrambled(3000)
    try:
        snapshot = Path(snapshot_download(name, allow_patterns=TOKENIZER_FILES))
    except OSError:
        pytest.skip(f"the hub does not serve {name} here")
    saved = saved_folder(tmp_path)
    for file in {file for pattern in TOKENIZER_FILES for file in snapshot.glob(pattern)}:
        (saved / file.name).symlink_to(file)
    model = Imported(tmp_path, kind, next((file.name for file in saved.glob("*.model")), ""))
    model.assert_agrees(transformers.AutoTokenizer.from_pretrained(name), lines)
    model.assert_agrees_there_and_back(WITH_ADDED + HARD[3:8])
