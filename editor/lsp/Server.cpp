#include "editor/lsp/Server.h"

#include "editor/format/Format.h"
#include "editor/lsp/Hover.h"
#include "editor/lsp/Positions.h"
#include "editor/lsp/Problems.h"

#include "llvm/Support/LSP/Transport.h"

namespace weft::editor {
namespace {

namespace json = llvm::json;
namespace lsp = llvm::lsp;

/// Formatting has options too, but Weft has one layout.
using FormattingParams = lsp::DocumentSymbolParams;
using Reply = lsp::Callback<json::Value>;

struct Document {
  std::string text;
  int64_t version = 0;
  std::unique_ptr<Analysis> analysis = nullptr;
};

class Server {
public:
  Server(std::string libraryFolder, std::string version)
      : libraryFolder(std::move(libraryFolder)), version(std::move(version)) {
    handler.method("initialize", this, &Server::initialize);
    handler.method("shutdown", this, &Server::shutDown);
    handler.method("textDocument/hover", this, &Server::hover);
    handler.method("textDocument/definition", this, &Server::define);
    handler.method("textDocument/formatting", this, &Server::format);
    handler.notification("textDocument/didOpen", this, &Server::open);
    handler.notification("textDocument/didChange", this, &Server::change);
    handler.notification("textDocument/didSave", this, &Server::save);
    handler.notification("textDocument/didClose", this, &Server::close);
  }

  int run() {
    if (llvm::errorToBool(transport.run(handler)) && !isShutDown)
      lsp::Logger::error("the input ended before the client asked for a shutdown");
    return isShutDown ? 0 : 1;
  }

private:
  void initialize(const lsp::NoParams &, Reply reply) {
    json::Object sync{{"openClose", true},
                      {"change", static_cast<int>(lsp::TextDocumentSyncKind::Full)},
                      {"save", true}};
    reply(json::Object{{"serverInfo", json::Object{{"name", "weft"}, {"version", version}}},
                       {"capabilities", json::Object{{"textDocumentSync", std::move(sync)},
                                                     {"hoverProvider", true},
                                                     {"definitionProvider", true},
                                                     {"documentFormattingProvider", true}}}});
  }

  void shutDown(const lsp::NoParams &, Reply reply) {
    isShutDown = true;
    reply(nullptr);
  }

  void open(const lsp::DidOpenTextDocumentParams &params) {
    documents[params.textDocument.uri] = {params.textDocument.text, params.textDocument.version};
    checkAffectedBy(params.textDocument.uri);
  }

  void change(const lsp::DidChangeTextDocumentParams &params) {
    const lsp::URIForFile &uri = params.textDocument.uri;
    auto found = documents.find(uri);
    if (found == documents.end() || params.contentChanges.empty() ||
        params.contentChanges.back().range) {
      lsp::Logger::error("{0}: a change must be the whole text of an open file", uri.file());
      return;
    }
    found->second = {params.contentChanges.back().text, params.textDocument.version};
    checkAffectedBy(uri);
  }

  /// Files that are not open may have changed meanwhile.
  void save(const lsp::NoParams &) {
    for (auto &[uri, document] : documents)
      check(uri, document);
  }

  void close(const lsp::DidCloseTextDocumentParams &params) {
    const lsp::URIForFile &uri = params.textDocument.uri;
    documents.erase(uri);
    publish(json::Object{{"uri", uri}, {"diagnostics", json::Array()}});
    checkAffectedBy(uri);
  }

  void checkAffectedBy(const lsp::URIForFile &changed) {
    auto lacksModule = [](const Analysis &analysis) {
      return std::ranges::count(analysis.errors, frontend::Fault::UnknownModule,
                                &frontend::Diagnostic::fault) > 0;
    };
    std::filesystem::path path = frontend::realPath(changed.file().str());
    for (auto &[uri, document] : documents)
      if (!document.analysis || document.analysis->reads(path) || lacksModule(*document.analysis))
        check(uri, document);
  }

  void check(const lsp::URIForFile &uri, Document &document) {
    Buffers buffers;
    for (const auto &[open, other] : documents)
      buffers[frontend::realPath(open.file().str())] = other.text;
    // One file may be open under two names.
    buffers[frontend::realPath(uri.file().str())] = document.text;
    document.analysis = std::make_unique<Analysis>(uri.file().str(), libraryFolder, buffers);
    publish(json::Object{{"uri", uri},
                         {"version", document.version},
                         {"diagnostics", listProblems(*document.analysis)}});
  }

  void publish(json::Object params) {
    transport.notify("textDocument/publishDiagnostics", std::move(params));
  }

  void answer(const lsp::TextDocumentIdentifier &identifier, Reply reply,
              llvm::function_ref<json::Value(const Document &)> compute) {
    if (auto found = documents.find(identifier.uri); found != documents.end())
      reply(compute(found->second));
    else
      reply(
          llvm::make_error<lsp::LSPError>("this file is not open", lsp::ErrorCode::InvalidParams));
  }

  static std::optional<Symbol> symbolAt(const Document &document, lsp::Position position) {
    return findSymbol(*document.analysis, offsetAt(document.analysis->file(), position));
  }

  void hover(const lsp::TextDocumentPositionParams &params, Reply reply) {
    answer(params.textDocument, std::move(reply), [&](const Document &document) -> json::Value {
      std::optional<Symbol> symbol = symbolAt(document, params.position);
      std::string text = symbol ? describeSymbol(*document.analysis, *symbol) : "";
      if (text.empty())
        return nullptr;
      lsp::Hover hover(toProtocol(symbol->range));
      hover.contents.value = text;
      return hover;
    });
  }

  void define(const lsp::TextDocumentPositionParams &params, Reply reply) {
    answer(params.textDocument, std::move(reply), [&](const Document &document) -> json::Value {
      std::optional<Symbol> symbol = symbolAt(document, params.position);
      if (!symbol || !symbol->definition.file)
        return nullptr;
      return locationOf(symbol->definition);
    });
  }

  void format(const FormattingParams &params, Reply reply) {
    answer(params.textDocument, std::move(reply), [](const Document &document) -> json::Value {
      const frontend::SourceFile &file = document.analysis->file();
      // Why a file cannot be formatted has been published already.
      frontend::Diagnostics published;
      std::optional<std::string> text =
          file.text.empty() ? std::nullopt : formatSource(file, document.text, published);
      if (!text || text == document.text)
        return json::Array();
      lsp::Range all({}, positionAt(document.text, document.text.size()));
      return json::Array{lsp::TextEdit{all, *text}};
    });
  }

  std::string libraryFolder, version;
  lsp::JSONTransport transport{stdin, llvm::outs()};
  lsp::MessageHandler handler{transport};
  std::map<lsp::URIForFile, Document> documents;
  bool isShutDown = false;
};

} // namespace

int serveLanguage(const std::string &libraryFolder, const std::string &version) {
  return Server(libraryFolder, version).run();
}

} // namespace weft::editor
