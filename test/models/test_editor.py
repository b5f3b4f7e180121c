"""The language server under a real client, and the grammar that editors colour with."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from programs import ROOT, WEFT

# The emoji is four bytes, one character and two of the protocol's units.
MODEL = """\
# Modèle 🧵
use nn (Linear)
use parts (double)
dim seq, width = 4
layer = Linear(width, width)
entry f(x: [seq, width]) -> (y: [seq]) {
  const note = "é🧵"
  hidden = layer(double(x))
  if note != "ü🧵" { total = sum(hidden, width) }
  return total + sum(layer.bias, width)
}
"""
PARTS = """\
# Twice as much.
fn double(x) { return 2 * x }
"""


def range_of(text: str, marked: str) -> types.Range:
    """That of what `marked`, a piece of `text`, has between bars."""
    before, inside, after = marked.split("|")
    assert text.count(before + inside + after) == 1
    start = text.index(before + inside + after) + len(before)

    def position(offset: int) -> types.Position:
        lines = text[:offset].split("\n")
        return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)

    return types.Range(position(start), position(start + len(inside)))


class Editor:
    """Has files of one folder open, and waits for the answer to each thing that it does."""

    def __init__(self, folder: Path, runner: asyncio.Runner):
        self.folder, self.runner = folder, runner
        self.texts: dict[str, str] = {}
        self.published: dict[str, list[types.Diagnostic]] = {}
        self.version = 0
        self.client = LanguageClient("test", "1")

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def note(params):
            self.published[params.uri] = list(params.diagnostics)

        runner.run(self.client.start_io(str(WEFT), "lsp"))
        self.ask("initialize", types.InitializeParams(types.ClientCapabilities()))
        self.client.initialized(types.InitializedParams())

    def ask(self, method, params):
        async def request():
            # The limit only turns a hang into a failure.
            return await asyncio.wait_for(
                self.client.protocol.send_request_async(method, params), 60
            )

        return self.runner.run(request())

    def uri(self, name: str) -> str:
        return (self.folder / name).as_uri()

    def type(self, name: str, text: str):
        self.version += 1
        if name in self.texts:
            document = types.VersionedTextDocumentIdentifier(self.version, self.uri(name))
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(document, [change])
            )
        else:
            item = types.TextDocumentItem(self.uri(name), "weft", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[name] = text

    def close(self, name: str):
        document = types.TextDocumentIdentifier(self.uri(name))
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(document))

    def formatting(self, name: str) -> list[types.TextEdit]:
        document = types.TextDocumentIdentifier(self.uri(name))
        params = types.DocumentFormattingParams(document, types.FormattingOptions(8, False))
        return list(self.ask("textDocument/formatting", params))

    def problems(self, name: str) -> list[types.Diagnostic]:
        # The server answers in order, so by then it has published.
        self.formatting(name)
        return self.published[self.uri(name)]

    def place(self, marked: str):
        start = range_of(self.texts["model.weft"], marked).start
        return types.TextDocumentIdentifier(self.uri("model.weft")), start

    def hover(self, marked: str) -> types.Hover | None:
        return self.ask("textDocument/hover", types.HoverParams(*self.place(marked)))

    def definition(self, marked: str) -> types.Location | None:
        return self.ask("textDocument/definition", types.DefinitionParams(*self.place(marked)))

    def leave(self):
        self.ask("shutdown", None)
        self.client.exit(None)
        self.runner.run(self.client.stop())


@pytest.fixture
def editor(tmp_path):
    """The model has never been saved, and the file that it uses is not open."""
    folder = tmp_path / "my modèle"
    folder.mkdir()
    (folder / "parts.weft").write_text(PARTS)
    with asyncio.Runner() as runner:
        editor = Editor(folder, runner)
        editor.type("model.weft", MODEL)
        yield editor
        editor.leave()


def lines_of(hover: types.Hover) -> list[str]:
    return hover.contents.value.splitlines()[1:-1]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_error_comes_and_goes_as_it_is_typed(editor, line_end):
    assert editor.problems("model.weft") == []

    misspelt = MODEL.replace("sum(hidden", "sum(hiden").replace("\n", line_end)
    editor.type("model.weft", misspelt)
    [problem] = editor.problems("model.weft")
    assert problem.range == range_of(misspelt, "|hiden|")
    assert problem.message == "nothing is named 'hiden'; did you mean 'hidden'?"
    assert (problem.code, problem.severity) == ("unknown-name", types.DiagnosticSeverity.Error)

    editor.type("model.weft", MODEL)
    assert editor.problems("model.weft") == []


def test_an_unsaved_error_in_a_used_file_is_shown_at_the_use(editor):
    editor.type("parts.weft", PARTS.replace("2 * x", "2 *"))
    [problem] = editor.problems("model.weft")
    assert problem.range == range_of(MODEL, "use |parts|")
    assert problem.message.startswith("in parts.weft: expected an expression")
    assert problem.related_information[0].location.uri == editor.uri("parts.weft")

    editor.close("parts.weft")
    assert editor.problems("model.weft") == []


def test_hover_gives_dimensions_and_their_sizes(editor):
    hover = editor.hover("sum(|hidden|")
    assert hover.range == range_of(MODEL, "sum(|hidden|")
    assert lines_of(hover) == [
        "hidden: [seq, width]",
        "dim seq  # a size for each example",
        "dim width = 4",
    ]
    assert editor.hover("# |Modèle|") is None


def test_hover_gives_a_function_with_its_comment(editor):
    assert lines_of(editor.hover("|double|(x)")) == ["# Twice as much.", "fn double(x)"]


def test_hover_works_above_a_line_that_is_half_typed(editor):
    editor.type(
        "model.weft", MODEL.replace("  return total", "  more = dot(hidden,\n  return total")
    )
    assert [problem.code for problem in editor.problems("model.weft")] == ["syntax"]
    assert lines_of(editor.hover("|hidden| ="))[0] == "hidden: [seq, width]"


def test_definitions_are_found_in_any_file(editor):
    own, parts = editor.uri("model.weft"), editor.uri("parts.weft")
    assert editor.definition("sum(|hidden|") == types.Location(own, range_of(MODEL, "|hidden| ="))
    assert editor.definition("return |total|") == types.Location(own, range_of(MODEL, "|total| ="))
    assert editor.definition("|double|(x)") == types.Location(parts, range_of(PARTS, "|double|"))
    assert editor.definition("use |parts|").uri == parts
    assert editor.definition("|sum|(hidden") is None

    library = ROOT / "frontend/stdlib/nn.weft"
    member = editor.definition("layer.|bias|")
    assert member.uri == library.as_uri()
    assert "param bias" in library.read_text().splitlines()[member.range.start.line]


def test_formatting_replaces_the_whole_text(editor):
    assert editor.formatting("model.weft") == []
    untidy = MODEL.replace("hidden = ", "hidden=") + "# 🧵"
    editor.type("model.weft", untidy)
    assert editor.formatting("model.weft") == [
        types.TextEdit(range_of(untidy, f"|{untidy}|"), MODEL + "# 🧵\n")
    ]


def test_a_schedule_is_checked_as_one(editor):
    text = "schedule version 2\nf.y { tile(seq: 4) }\n"
    editor.type("model.schedule", text)
    assert editor.problems("model.schedule") == []
    editor.type("model.schedule", text.replace("4", "?"))
    assert [problem.range.start.line for problem in editor.problems("model.schedule")] == [1]


def grammar_words(*scopes: str) -> set[str]:
    """The words that the grammar's rules for these scopes spell out."""
    grammar = json.loads((ROOT / "editor/vscode/weft.tmLanguage.json").read_text())
    words = set()
    for rule in grammar["patterns"]:
        names = [rule.get("name"), *(each["name"] for each in rule.get("captures", {}).values())]
        if any(f"{scope}.weft" in names for scope in scopes):
            without_classes = re.sub(r"\[(\\.|[^]])*]|\\.", " ", rule["match"])
            words |= set(re.findall(r"[a-z_]+", without_classes))
    return words


def table_words(file: str, table: str) -> set[str]:
    source = (ROOT / "frontend/syntax" / file).read_text()
    return set(re.findall(r'"([a-z_]+)"', re.search(rf"{table}\[] = (.*?);", source, re.S)[1]))


def test_the_grammar_reserves_the_keywords_of_the_lexer():
    scopes = ["constant.language", "keyword.control", "keyword.operator.word", "storage.type"]
    assert grammar_words(*scopes) == table_words("Lexer.cpp", "kKeywords")


def test_the_grammar_knows_the_words_of_the_parsers():
    coloured = grammar_words("keyword.other")
    assert table_words("Parser.cpp", "kOpeners") - table_words("Lexer.cpp", "kKeywords") <= coloured
    files = ["syntax/Parser.cpp", "syntax/ExpressionParser.cpp", "ScheduleFile.cpp"]
    parsers = "".join((ROOT / "frontend" / file).read_text() for file in files)
    assert {word for word in coloured if f'"{word}"' not in parsers} == set()
