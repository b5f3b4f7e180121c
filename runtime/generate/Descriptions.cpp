// The stages `lines` and `documents`, which write whatever a task predicts of a text as JSON.

#include "runtime/generate/TextTask.h"
#include "runtime/predict/Input.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

void describeLines(Session &session, const Task &task, const Options &options) {
  TextTask run(session, task, options);
  run.forEachBatch([&](std::span<const PlacedLine> lines) {
    Batch batch{static_cast<int>(lines.size()), {}, {}};
    std::vector<std::vector<int32_t>> tokens;
    for (const auto &[text, place] : lines) {
      run.addResult(batch, 0, tokens.emplace_back(run.tokenizer->ids(text)));
      run.checkLength(place, tokens.back().size());
      batch.places.push_back(place);
    }
    runTurns(session, task, std::move(batch), run.moment, [&](const Frame &frame, int row, int) {
      emitText(run.describe(frame, row, tokens[row]));
    });
  });
}

/// Holds no more of the text than one line's part and one segment.
void describeDocument(TextTask &run, const std::string &file) {
  auto length = static_cast<size_t>(countArgument(run.stage, "length", 1));
  TextReader reader(inputOf(run.options).only(file));
  Memory memory = Memory::carriedIf(run.task.carryMemory);
  std::vector<int32_t> pending;
  int64_t start = 0;
  Batch batch;
  auto describeNext = [&] {
    std::span segment(pending.data(), std::min(length, pending.size()));
    batch.clear();
    batch.examples = 1;
    batch.places.push_back(reader.place());
    run.addResult(batch, 0, segment);
    const Frame &frame = run.session.run(*run.task.predict, batch, memory, run.moment);
    expectFinitePredictions(run.function, frame, batch);
    std::string members =
        formatted(R"("file":{},"start":{},)", Json(printable(*reader.place().file)).dump(), start);
    emitText(run.describe(frame, 0, segment, members));
    ++run.moment.firstExample;
    start += std::ssize(segment);
    pending.erase(pending.begin(), pending.begin() + std::ssize(segment));
  };
  while (std::optional<Line> line = reader.next()) {
    std::ranges::copy(run.tokenizer->ids(std::string(line->text) + (line->endsLine ? "\n" : "")),
                      std::back_inserter(pending));
    while (pending.size() >= length)
      describeNext();
  }
  if (!pending.empty())
    describeNext();
}

void describeDocuments(Session &session, const Task &task, const Options &options) {
  if (!options.prompts.empty())
    fail<UsageError>("--prompt: the task '{}' reads documents from --data or standard input",
                     task.name);
  TextTask run(session, task, options);
  for (const std::string &file : inputOf(options).files())
    describeDocument(run, file);
}

} // namespace

const StageKind kLinesStage = {.name = "lines",
                               .results = 1,
                               .predict = describeLines,
                               .needsTokenizer = true},
                kDocumentsStage = {.name = "documents",
                                   .results = 1,
                                   .predict = describeDocuments,
                                   .needsTokenizer = true};

} // namespace weft::runtime
