// The predictors of `labelled_table` and `rated_table`.

#include "runtime/supervised/Tables.h"
#include "runtime/predict/PredictQueue.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

/// `spell` gives the JSON or the line for one row. A row with no text gets `{}` or nothing.
void predictRows(TableStage &table, PredictQueue &queue, const PredictOptions &flags,
                 const TableRequest &request,
                 const std::function<std::string(const Outputs &)> &spell) {
  readTables(table.options.source, request, [&](const TableRow &row) {
    std::optional<Example> example = table.encode(row);
    queue.add(table.slots, noneOrOne(example), [&](std::span<const Outputs> outputs) {
      std::string nothing = flags.json ? "{}" : "";
      return (outputs.empty() ? nothing : spell(outputs.front())) + '\n';
    });
  });
  queue.flush();
  table.noticeLong("examples", "cut off there");
}

TableRequest requestToPredict(const Task &task, const PredictOptions &options) {
  refuseOtherFlags(task, options, {"text", "labelled"});
  TableRequest request{{.flags = options.columns, .needsLabel = false}, TableRequest::Bare::Texts};
  if (!options.format.empty())
    request.bare =
        options.format == "text" ? TableRequest::Bare::OnlyTexts : TableRequest::Bare::Labelled;
  return request;
}

void predictLabels(Session &session, const Task &task, const PredictOptions &options) {
  TableRequest request = requestToPredict(task, options);
  PredictQueue queue(session, task, options,
                     {{"label", Element::Int}, {"probabilities", Element::Real, {"class"}, false}});
  TableStage table(session.manifest(), task.stages.front(), queue.dataOptions());
  std::shared_ptr<const Vocabulary> labels = table.storedLabels("class");
  request.isLabel = [&](const std::string &word) {
    std::optional<double> row = numberIn(word);
    return labels->find(word) || (row && *row >= 0 && *row < labels->size());
  };
  predictRows(table, queue, options, request, [&](const Outputs &outputs) {
    const std::string &label = labels->name(outputs.position("label", labels->size()));
    if (!options.json)
      return onOneLine(label);
    JsonLine line = {{"label", label}};
    for (int32_t row = 0; outputs.has("probabilities") && row < labels->size(); ++row)
      line["probabilities"][labels->name(row)] = outputs.real("probabilities", row);
    return line.dump();
  });
}

void predictRatings(Session &session, const Task &task, const PredictOptions &options) {
  TableRequest request = requestToPredict(task, options);
  request.isLabel = [](const std::string &word) { return numberIn(word).has_value(); };
  PredictQueue queue(session, task, options, {{"rating", Element::Real}});
  TableStage table(session.manifest(), task.stages.front(), queue.dataOptions());
  predictRows(table, queue, options, request, [&](const Outputs &outputs) {
    double rating = outputs.real("rating");
    return options.json ? JsonLine{{"rating", rating}}.dump() : formatted("{}", rating);
  });
}

} // namespace

const PredictorKind kLabelledTablePredictor = {&kLabelledTableStage, predictLabels},
                    kRatedTablePredictor = {&kRatedTableStage, predictRatings};

} // namespace weft::runtime
