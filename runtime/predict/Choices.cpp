// The predictor of `multiple_choice`.

#include "runtime/supervised/Choices.h"
#include "runtime/predict/PredictQueue.h"

namespace weft::runtime {
namespace {

std::string spellChoice(const Choice &choice, std::span<const Outputs> outputs, bool isJson) {
  JsonLine line = lineWithId(choice.id);
  if (outputs.empty())
    return isJson ? line.dump() : "";
  int32_t answer = outputs[0].position("answer", choice.options.size());
  std::string letter(1, static_cast<char>('A' + answer));
  line["answer"] = letter;
  line["option"] = choice.options[answer];
  for (size_t option = 0; outputs[0].has("probabilities") && option < choice.options.size();
       ++option)
    line["probabilities"].push_back(outputs[0].real("probabilities", option));
  return isJson ? line.dump() : letter;
}

void predictChoices(Session &session, const Task &task, const PredictOptions &options) {
  refuseOtherFlags(task, options, {});
  PredictQueue queue(
      session, task, options,
      {{"answer", Element::Int}, {"probabilities", Element::Real, {"choice"}, false}});
  ChoiceStage reader(session.manifest(), task.stages.front(), queue.dataOptions());
  reader.read(/*readsAnswers=*/false,
              [&](const Choice &choice, const std::optional<Example> &example) {
                queue.add(reader.slots, noneOrOne(example),
                          [choice, &options](std::span<const Outputs> outputs) {
                            return spellChoice(choice, outputs, options.json) + '\n';
                          });
              });
  queue.flush();
  reader.noticeLong("questions", "cut off there");
}

} // namespace

const PredictorKind kMultipleChoicePredictor = {&kMultipleChoiceStage, predictChoices};

} // namespace weft::runtime
