#include "runtime/train/Evaluation.h"

#include "runtime/session/Outputs.h"
#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"
#include "runtime/train/Metrics.h"
#include "runtime/train/StandIns.h"

namespace weft::runtime {

/// The text of an example, with each target as `[token ✓]` or `[token → guess]`.
static std::string showPassage(const Show &show, const Tokenizer &tokenizer, const Batch &batch,
                               int example, std::span<const int32_t> guesses) {
  std::map<int64_t, int32_t> guessAt;
  for (int64_t target = 0; target < std::ssize(guesses); ++target)
    guessAt[show.at ? batch.fields.at(*show.at).elements(example)[target] : target] =
        guesses[target];
  auto trimmed = [](const std::string &piece) {
    return piece == " " ? "␣" : piece.substr(piece.starts_with(' ') ? 1 : 0);
  };

  std::string text;
  for (int64_t position = 0; int32_t token : batch.fields.at(show.text).elements(example)) {
    std::string piece = tokenizer.spell(token);
    auto guess = guessAt.find(position++);
    if (guess == guessAt.end())
      text += piece;
    else
      text +=
          formatted("{}[{} {}]", piece.starts_with(' ') ? " " : "", trimmed(piece),
                    guess->second == token ? "✓" : "→ " + trimmed(tokenizer.spell(guess->second)));
  }
  return printable(trimmed(text));
}

bool needsTokenizer(const Task &task, const TextSource &source) {
  return holdsText(task, source) && std::ranges::any_of(task.stages, [](const Stage &stage) {
           return kindOf(stage).needsTokenizer;
         });
}

Evaluation evaluate(Session &session, const Task &task, Dataset &data, uint64_t seed,
                    std::optional<int> stepLimit, int passages,
                    const std::function<void()> &afterStep) {
  const Function &function = session.manifest().functions[task.evaluate];
  int64_t steps = std::min<int64_t>(data.stepsPerEpoch(), stepLimit.value_or(INT32_MAX));
  int64_t rows = data.batchSize(), wanted = std::min<int64_t>(passages, steps * rows);
  int guess = task.show ? findOutput(function, task.show->guess) : -1;

  Evaluation result{{}, std::vector<std::string>(wanted)};
  Metrics metrics(session.manifest(), task, data);
  Memory memory = Memory::carriedIf(task.carryMemory);
  Batch batch;
  for (Moment moment{seed, 0, steps}; moment.step < steps; ++moment.step) {
    data.fill(moment.step, batch);
    chooseStandIns(session, task, data.unseenLabels(), moment, batch);
    const Frame &frame = session.run(task.evaluate, batch, memory, moment);
    metrics.add(frame);
    if (afterStep)
      afterStep();
    for (int64_t passage = 0; passage < wanted; ++passage) {
      int64_t position = (2 * passage + 1) * steps * rows / (2 * wanted);
      if (auto row = static_cast<int>(position / steps);
          position % steps == moment.step && row < batch.examples)
        result.passages[passage] = showPassage(*task.show, *data.corpus()->tokenizer(), batch, row,
                                               outputOf(function, frame, guess, row));
    }
  }

  std::erase(result.passages, "");
  result.metrics = metrics.report();
  return result;
}

} // namespace weft::runtime
