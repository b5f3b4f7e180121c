// libFuzzer's entry to the parsers. `scripts/fuzz` names a target in WEFT_FUZZ.

#include "frontend/Frontend.h"
#include "frontend/ScheduleFile.h"
#include "lowering/Schedule/Templates/Defaults.h"
#include "runtime/data/Corpus.h"
#include "runtime/data/TaggedFiles.h"
#include "runtime/fields/Cell.h"
#include "runtime/images/Resize.h"
#include "runtime/io/JsonExamples.h"
#include "runtime/io/Npy.h"
#include "runtime/serve/Schema.h"
#include "runtime/supervised/Squad.h"
#include "runtime/weights/Narrow.h"
#include "runtime/weights/Safetensors.h"
#include "test/cuda/ptx/Fault.h"
#include "test/cuda/ptx/Parser.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/Verifier.h"

#include <fcntl.h>
#include <numeric>

namespace weft::runtime {
namespace {

/// A refusal is a right answer. Anything else that is thrown is a fault.
template <typename Refusal = UserError, typename Read>
void allowRefusal(Read read) {
  try {
    read();
  } catch (const Refusal &) {
    return;
  }
}

void readSource(const std::string &path) {
  static mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  auto model = frontend::compileSource(context, {.path = path, .libraryFolder = WEFT_LIBRARY});
  if (model && mlir::failed(mlir::verify(*model->module)))
    std::abort();
  frontend::readSchedule(context, path, "");
  frontend::Diagnostics diagnostics;
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  std::string text = frontend::readText(path, "", diagnostics).value_or("");
  module.get()->setAttr(kTemplatesAttr, mlir::Builder(&context).getStrArrayAttr({path, text}));
  allowRefusal<templates::Fault>([&] { templates::templatesOf(*module); });
}

void readExamples(const TextSource &source) {
  Manifest manifest{
      .dims = {{.name = "seq", .kind = Dim::Kind::PerExample}, {.name = "pair", .size = 2}}};
  Function function{.inputs = {{.name = "tokens", .type = {Element::Int, true, {0}}},
                               {.name = "x", .type = {Element::Real, true, {0, 1}}}}};
  Batch batch;
  for (JsonRecords records(source); !records.atEnd();)
    addExample(manifest, function, records.next(), batch);
}

void readData(const std::string &path) {
  TextSource source{{path}, ""};
  auto ignore = [](const auto &...) {};
  auto byLines = [&](auto read) {
    allowRefusal([&] {
      Lines lines(source);
      read(lines);
    });
  };
  allowRefusal([&] { readTagged(source, {}, ignore); });
  allowRefusal([&] { readTagged(source, {.column = ConlluSentence::Upos}, ignore); });
  allowRefusal([&] { readTagged(source, {.flags = {"2", "", "1"}}, ignore); });
  allowRefusal([&] { readTables({{path}, "", nullptr, /*isQuoted=*/true}, {}, ignore); });
  byLines([&](Lines &lines) { readWords(lines, ignore); });
  byLines([&](Lines &lines) {
    for (ConlluSentence sentence; sentence.read(lines);)
      ignore(sentence.surface(), sentence.text());
  });
  allowRefusal([&] { readLabelledText(source, {}, ignore); });
  allowRefusal([&] { readTables(source, {{.flags = {"2", "", "1"}}}, ignore); });
  allowRefusal(
      [&] { readTables(source, {{.needsLabel = false}, TableRequest::Bare::Texts}, ignore); });
  auto readCells = [](const Record &record) {
    for (size_t column = 0; column < record.values.size(); ++column)
      allowRefusal([&] {
        for (const Cell &item : Cell(record, column).items(",;"))
          allowRefusal([&] { item.number(); });
      });
  };
  using Role = Column::Role;
  for (const RecordRequest &request : std::initializer_list<RecordRequest>{
           {{{"text|tokens", Role::Text}, {"label", Role::Label}}},
           {{{"words", Role::Words}, {"upos", Role::Tags}}, /*tagsWords=*/true},
           {{{"text + s*"}, {"1, 2"}}},
           {{{"text", Role::Text}}}})
    allowRefusal([&] { readRecords(source, request, readCells); });
  allowRefusal([&] { readExamples(source); });
  allowRefusal([&] { readSentences(source); });
  allowRefusal([&] {
    readSquad(TextFiles(source), [](const std::string &passage, const std::vector<Question> &all) {
      for (const Question &question : all)
        for (const auto &answer : question.answers.value_or(std::vector<Question::Answer>()))
          findAnswer(passage, answer);
    });
  });
}

void readTensors(const std::string &path) {
  allowRefusal([&] {
    Safetensors file(path);
    for (const auto &[name, tensor] : file.tensors())
      file.readFloats(tensor);
  });
}

/// A config's `storage`, whose own bytes then stand for the rows.
void readStorage(const std::string &path) {
  allowRefusal([&] {
    std::string bytes = readFile(path);
    for (const auto &[name, storage] : parseStorage(parseJson(bytes, path), path))
      if (isQuantized(storage.type) && storage.paddedBytes() <= std::ssize(bytes)) {
        faultOfRows(storage, std::string_view(bytes).substr(0, storage.paddedBytes()));
        storage.rowStarts();
        storage.rowOffsets();
      }
  });
}

void readArray(const std::string &path) {
  allowRefusal([&] {
    NpyFile array(path);
    array.row(array.rows() - 1);
  });
}

void readImage(const std::string &path) {
  allowRefusal([&] {
    std::string bytes = readFile(path);
    resized(withChannels(decodeImage(bytes), 3, 0), {5, 1, 3}, {40, 0, 40}, Filter::Lanczos);
  });
}

void readTokenizer(const std::string &path) {
  allowRefusal([&] {
    std::string bytes = readFile(path);
    const char *kind =
        bytes.starts_with('{') ? Tokenizer::kJsonFile : Tokenizer::kSentencePieceFile;
    auto tokenizer = std::make_shared<Tokenizer>(Tokenizer::Files{{kind, bytes}}, path);
    tokenizer->readingMarkers()->encode(" Zoë's  café<sep>[SEP] ﬁ 東京 1,5\t🙂\n");
    std::vector<int32_t> all(tokenizer->size());
    std::iota(all.begin(), all.end(), 0);
    tokenizer->decode(all);
  });
}

/// The input is a request's body, and then a parameter of its query.
void readRequest(const std::string &path) {
  using namespace schema;
  static const Json kForm = object({{"a", orNull(anyOf({text(1), listOf(integer(0, 9), 1)}))},
                                    {"b", number(0, 1)},
                                    {"c", ofType("boolean")},
                                    {"d", listOf(record({{"e", oneOf({"f", "g"})}}))}},
                                   {"a"});
  std::string bytes = readFile(path);
  allowRefusal<HttpError>([&] { allowRefusal([&] { check(parseJson(bytes, path), kForm); }); });
  allowRefusal<HttpError>(
      [&] { readQuery({.query = {{bytes.substr(0, 1), bytes.substr(!bytes.empty())}}}, kForm); });
}

void readPtx(const std::string &path) {
  allowRefusal<standin::Fault>([&] { standin::parseModule(readFile(path), 0); });
}

} // namespace
} // namespace weft::runtime

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  using namespace weft::runtime;
  static const std::map<std::string, void (*)(const std::string &)> kTargets = {
      {"source", readSource},   {"data", readData},       {"array", readArray},
      {"image", readImage},     {"ptx", readPtx},         {"storage", readStorage},
      {"tensors", readTensors}, {"request", readRequest}, {"tokenizer", readTokenizer}};
  const char *name = std::getenv("WEFT_FUZZ");
  // Emptying the old file would make some file systems wait for the disk.
  std::filesystem::remove("input.weft");
  File("input.weft", O_WRONLY | O_CREAT).write({reinterpret_cast<const char *>(data), size});
  kTargets.at(name ? name : "")("input.weft");
  return 0;
}
