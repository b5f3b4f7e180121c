// The predictors of `lines` and `documents`, which write what a task predicts of a text as JSON.

#include "runtime/generate/TextTask.h"
#include "runtime/predict/AnswerWriter.h"
#include "runtime/predict/Input.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

void describeLines(Session &session, const Task &task, const PredictOptions &options) {
  TextTask run(session, task, options);
  TextTemplate specials = run.textTemplate();
  Decoder decoder(session.manifest(), task, nullptr, nullptr);
  std::unique_ptr<AnswerWriter> table =
      options.csv || !options.npy.empty() ? AnswerWriter::make(decoder, options) : nullptr;
  run.forEachBatch([&](std::span<const PlacedLine> lines) {
    Batch batch{static_cast<int>(lines.size()), {}, {}};
    std::vector<std::vector<int32_t>> tokens;
    for (const auto &[text, place] : lines) {
      run.addResult(batch, 0, tokens.emplace_back(specials.around(run.encode(text, place))));
      run.checkLength(place, tokens.back().size());
      batch.places.push_back(place);
    }
    std::vector<Answer> answers;
    runPrediction(
        session, task, std::move(batch), run.moment, [&](const Frame &frame, int row, int) {
          if (table)
            answers.emplace_back(Answer{.place = lines[row].place}).add(run.function, frame, row);
          else
            emitText(run.describe(frame, row, tokens[row]));
        });
    if (table)
      table->write(answers);
  });
  if (table)
    table->finish();
  run.unknowns.finish();
}

/// Holds no more of the text than one line's part and one segment. Special tokens go around what
/// the model sees as one text: the file if memory is carried, and otherwise each segment.
void describeDocument(TextTask &run, const std::string &file) {
  TextTemplate ofFile, ofSegment;
  (run.task.carryMemory ? ofFile : ofSegment) = run.textTemplate();
  size_t length =
      countArgument(run.stage, "length", static_cast<int>(ofSegment.size()) + 1) - ofSegment.size();
  TextReader reader(inputOf(run.options).only(file));
  Memory memory = Memory::carriedIf(run.task.carryMemory);
  std::vector<int32_t> pending;
  std::ranges::transform(ofFile.before, std::back_inserter(pending), &TextTemplate::Token::id);
  int64_t start = 0;
  Batch batch;
  auto describeNext = [&] {
    std::span text(pending.data(), std::min(length, pending.size()));
    std::vector<int32_t> segment = ofSegment.around(text);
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
    start += std::ssize(text);
    pending.erase(pending.begin(), pending.begin() + std::ssize(text));
  };
  while (std::optional<Line> line = reader.next()) {
    std::ranges::copy(
        run.encode(std::string(line->text) + (line->endsLine ? "\n" : ""), reader.place()),
        std::back_inserter(pending));
    while (pending.size() >= length)
      describeNext();
  }
  std::ranges::transform(ofFile.after, std::back_inserter(pending), &TextTemplate::Token::id);
  while (!pending.empty())
    describeNext();
}

void describeDocuments(Session &session, const Task &task, const PredictOptions &options) {
  if (!options.prompts.empty())
    fail<UsageError>("--prompt: the task '{}' reads documents from --data or standard input",
                     task.name);
  TextTask run(session, task, options);
  for (const std::string &file : inputOf(options).files())
    describeDocument(run, file);
  run.unknowns.finish();
}

} // namespace

const PredictorKind kLinesPredictor = {&kLinesStage, describeLines, /*writesTables=*/true},
                    kDocumentsPredictor = {&kDocumentsStage, describeDocuments};

} // namespace weft::runtime
