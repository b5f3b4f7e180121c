#include "runtime/generate/TextTask.h"

#include "runtime/io/JsonExamples.h"
#include "runtime/predict/Input.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

TextTask::TextTask(Session &session, const Task &task, const PredictOptions &options)
    : session(session), task(task), options(options), stage(task.stages.front()),
      function(session.manifest().functions[task.predict.value()]),
      moment{.seed = options.seed.value_or(0)} {
  if (task.stages.size() > 1)
    fail("the task '{}' can have no stage after '{}'", task.name, stage.name);
  setParameters(session, options, Weights::Use::InPlace, std::array{*task.predict});
  tokenizer = findTokenizer(session.manifest(), options);
  if (!tokenizer && !options.ids)
    refuseMissingTokenizer(options);
  if (tokenizer)
    checkVocabulary(session.manifest(), stage, *tokenizer);
}

void TextTask::forEachBatch(const std::function<void(std::span<const PlacedLine>)> &process) {
  std::vector<PlacedLine> pending;
  auto flush = [&] {
    if (!pending.empty())
      process(pending);
    moment.firstExample += std::ssize(pending);
    pending.clear();
  };
  TextSource source = inputOf(options, flush);
  for (const std::string &file : source.paths)
    if (extensionOf(file) == ".csv" || extensionOf(file) == ".tsv")
      notice("{}: this task reads no table, so each whole line is a text, and a header too", file);
  Lines lines(source);
  while (std::optional<std::string_view> line = lines.next()) {
    pending.push_back({std::string(*line), lines.place()});
    if (std::ssize(pending) == options.batch.value_or(task.batch))
      flush();
  }
  flush();
}

std::vector<int32_t> TextTask::encode(std::string_view text, const Place &place) {
  return unknowns.ids(*tokenizer, text, place);
}

TextTemplate TextTask::textTemplate() const {
  auto wanted = stage.constants.find("special_tokens");
  if (wanted != stage.constants.end() && wanted->second == Constant(false))
    return {};
  return tokenizer->textTemplate();
}

void TextTask::addResult(Batch &batch, int position, std::span<const int32_t> elements) const {
  std::ranges::copy(
      elements,
      batch.fields[stage.results[position]].add(static_cast<int32_t>(elements.size())).begin());
}

void TextTask::checkLength(const Place &place, size_t tokens) const {
  if (int most = countArgument(stage, "length", 1); std::cmp_greater(tokens, most))
    fail<LengthError>("{}: has {} tokens, and the task '{}' takes at most {}", place.text(), tokens,
                      task.name, most);
}

int TextTask::findText() const {
  auto text = std::ranges::find(function.outputs, "text", &Port::name);
  if (text == function.outputs.end() || text->type.element != Element::Int)
    fail("the task '{}' must say 'predict text:' and the tokens to write", task.name);
  return static_cast<int>(text - function.outputs.begin());
}

std::string TextTask::describe(const Frame &frame, int row, std::span<const int32_t> tokens,
                               std::string_view members) const {
  if (loops(session.manifest(), task))
    fail("the task '{}' cannot run a decode loop on the stage '{}'", task.name, stage.name);
  Json pieces = Json::array();
  for (int32_t token : tokens)
    pieces.push_back(tokenizer->nameOf(token));
  std::string outputs;
  formatOutputs(function, frame, row, outputs);
  return formatted(R"({{{}"pieces":{},{})", members, pieces.dump(-1, ' ', /*ensure_ascii=*/true),
                   std::string_view(outputs).substr(1));
}

} // namespace weft::runtime
