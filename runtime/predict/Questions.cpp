// The predictor of `questions`.

#include "runtime/supervised/Questions.h"
#include "runtime/io/JsonRecords.h"
#include "runtime/predict/PredictQueue.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

std::string spellAnswer(const Json &id, const PosedQuestion &posed,
                        std::span<const Outputs> outputs, const PredictOptions &options) {
  std::vector<SpanGuess> guesses;
  for (const Outputs &window : outputs)
    guesses.push_back({window.fields.at("start")[0], window.fields.at("end")[0],
                       window.real("score"), window.real("null")});
  PosedQuestion::Choice choice = posed.choose(guesses);
  std::string answer(choice.null > options.threshold.value_or(0) ? "" : choice.text);
  if (!options.json)
    return onOneLine(answer);
  JsonLine line = lineWithId(id);
  line["answer"] = answer;
  if (!answer.empty()) {
    std::string_view passage = posed.passage->text;
    int64_t start = countCharacters({passage.begin(), choice.text.begin()});
    line["start"] = start;
    line["end"] = start + countCharacters(answer);
  }
  line["score"] = choice.score;
  line["null"] = choice.null;
  return line.dump();
}

/// JSON as for training, or a table whose two texts are a passage and a question.
void readUnanswered(TextFiles file, const PredictOptions &options, const PassageVisitor &visit) {
  if (options.format.empty() && options.columns.text.empty() && beginsJson(file)) {
    readSquad(std::move(file), visit);
    return;
  }
  TableRequest request{{.flags = options.columns, .needsLabel = false},
                       options.format.empty() ? TableRequest::Bare::Texts
                                              : TableRequest::Bare::OnlyTexts};
  readTable(std::move(file), request, [&](const TableRow &row) {
    if (!row.pair && !row.text.empty())
      fail("{}: expected a passage, a tab and a question, or the columns 'context' and 'question'",
           row.place.text());
    visit(row.text, {{row.place, {}, row.pair.value_or(""), {}}});
  });
}

void predictAnswers(Session &session, const Task &task, const PredictOptions &options) {
  refuseOtherFlags(task, options, {"text"});
  PredictQueue queue(session, task, options,
                     {{"start", Element::Int},
                      {"end", Element::Int},
                      {"score", Element::Real},
                      {"null", Element::Real}});
  QuestionStage reader(session.manifest(), task.stages.front(), queue.dataOptions());
  auto answerAll = [&](const std::string &text, const std::vector<Question> &questions) {
    std::shared_ptr<const Passage> passage = reader.encodePassage(text);
    for (const Question &question : questions) {
      PosedQuestion posed{passage, {}};
      std::vector<Example> windows = reader.pose(question, posed);
      queue.add(reader.slots, windows,
                [id = question.id, posed, &options](std::span<const Outputs> outputs) {
                  return spellAnswer(id, posed, outputs, options) + '\n';
                });
    }
  };
  forEachFile(reader.options.source,
              [&](TextFiles file) { readUnanswered(std::move(file), options, answerAll); });
  queue.flush();
  reader.noticeCuts();
}

} // namespace

const PredictorKind kQuestionsPredictor = {&kQuestionsStage, predictAnswers};

} // namespace weft::runtime
