#include "runtime/commands/Commands.h"
#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"
#include "runtime/train/Evaluation.h"

namespace weft::runtime {

constexpr const char *kShowNeeds = "--show needs running text, and a task that says what to show";

/// Breaks `text` into lines at spaces outside brackets.
static std::string wrap(std::string text) {
  constexpr size_t kWidth = 100;
  size_t lineStart = 0, lastSpace = 0;
  bool inBrackets = false;
  for (size_t at = 0; at < text.size(); ++at) {
    inBrackets = text[at] == '[' || (inBrackets && text[at] != ']');
    if (text[at] == ' ' && !inBrackets)
      lastSpace = at;
    if (at - lineStart >= kWidth && lastSpace > lineStart) {
      text[lastSpace] = '\n';
      lineStart = lastSpace + 1;
    }
  }
  return text;
}

static int evaluateTask(Session &session, const Options &options) {
  const Manifest &manifest = session.manifest();
  const Task &task = chooseTask(manifest, options.name);
  checkOptions(task, options.taskFlags);
  session.setOptions(options.taskFlags);
  requireWeights(manifest, options);
  DataOptions source = dataOptions(manifest, task, options);
  bool isText = needsTokenizer(task, source.source);
  if (options.show > 0 && options.json)
    fail<UsageError>("--show prints text, so it cannot go with --json");
  if (options.show > 0 && (!task.show || !isText))
    fail<UsageError>(kShowNeeds);
  // Faults in the weights show before the slow work on the text.
  if (!options.weights.empty())
    Weights(options.weights).loadSizes(session);
  if (isText && !source.tokenizer && !options.weights.empty())
    refuseMissingTokenizer(options);

  std::unique_ptr<Dataset> data = openDataset(manifest, task, task.evaluate, source);
  if (options.show > 0 && !data->corpus())
    fail<UsageError>(kShowNeeds);
  setLearnedSizes(session, *data);
  setParameters(session, options, Weights::Use::InPlace, std::array{task.evaluate});
  Evaluation result = evaluate(session, task, *data, source.seed, options.steps, options.show);
  result.metrics.expectFinite();
  if (data->corpus())
    result.metrics.add("unigram_entropy", data->corpus()->unigramEntropy());
  if (!result.passages.empty())
    emit("Each target is shown as [token ✓] or as [token → the model's guess].\n\n");
  for (const std::string &passage : result.passages)
    emit(wrap(passage) + "\n\n");
  result.metrics.print(options.json);
  return 0;
}

const TaskCommand kEvalCommand = {"eval", evaluateTask};

} // namespace weft::runtime
