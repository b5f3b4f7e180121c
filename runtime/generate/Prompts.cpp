// The predictor of `prompts` and `sources`: the task's decode steps write a text for each line.

#include "runtime/generate/Generator.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

void continueBatch(TextTask &run, Generator &generator, std::span<const PlacedLine> lines) {
  Batch batch;
  std::vector<Continuation> texts;
  for (const PlacedLine &line : lines) {
    auto [tokens, before] = generator.encodePrompt(line);
    texts.push_back(generator.continuation(std::move(before)));
    generator.addPrompt(std::move(tokens), line.place, batch);
  }
  // The first text of a batch is written as it grows.
  std::string unwritten = generator.echoOf(lines[0]);
  generator.generate(std::move(batch), texts, [&] {
    if (!run.options.json && !run.options.ids)
      emitText(std::exchange(unwritten, "") + texts[0].take(/*isLast=*/false));
  });
  for (size_t example = 0; example < lines.size(); ++example)
    emitText((example == 0 ? "" : generator.echoOf(lines[example])) +
             generator.spellEnd(lines[example], texts[example]));
}

void continuePrompts(Session &session, const Task &task, const PredictOptions &options) {
  TextTask run(session, task, options);
  if (options.chats) {
    holdConversation(run);
    return;
  }
  Generator generator(run);
  run.forEachBatch(
      [&](std::span<const PlacedLine> lines) { continueBatch(run, generator, lines); });
  run.unknowns.finish();
}

} // namespace

const PredictorKind kPromptsPredictor = {&kPromptsStage, continuePrompts},
                    kSourcesPredictor = {&kSourcesStage, continuePrompts};

} // namespace weft::runtime
