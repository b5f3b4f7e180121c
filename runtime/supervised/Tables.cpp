// The stages that read a table: `labelled_table` and `rated_table`.

#include "runtime/data/Table.h"
#include "runtime/supervised/PredictQueue.h"
#include "runtime/support/Messages.h"

#include <bit>
#include <cmath>

namespace weft::runtime {
namespace {

class TableStage : public PieceStage {
public:
  TableStage(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : PieceStage(manifest, stage, options, {false, false, true, true}) {}

  /// All fields but the last. Empty if the row has no text.
  std::optional<Example> encode(const TableRow &row) {
    Ids a = unknowns.ids(tokenizer, row.text, row.place);
    std::optional<Ids> b =
        row.pair ? std::optional(unknowns.ids(tokenizer, *row.pair, row.place)) : std::nullopt;
    if (a.empty() || (b && b->empty()))
      return std::nullopt;
    tooLong += layout.cut(a, b);
    Sequence sequence = layout.arrange(a, b);
    return Example{row.place, {sequence.tokens, sequence.segments, {sequence.pooled}}};
  }

  std::unique_ptr<Dataset> open(ExampleSpool::Legend legend, const Vocabulary *classes) {
    std::unique_ptr<ExampleSpool> examples = makeSpool();
    TableRequest request{{options.columns, !legend.labels}};
    request.classes = classes;
    readTables(options.source, request, [&](const TableRow &row) {
      std::optional<Example> example = row.label.empty() ? std::nullopt : encode(row);
      if (!example) {
        examples->skip(row.place);
        return;
      }
      example->fields.push_back(
          {legend.labels ? legend.labels->encode(row.label, row.place) : ratingIn(row)});
      examples->add(*example);
    });
    examples->finish("row", std::move(legend));
    noticeLong("examples", "cut off there");
    return examples;
  }

  /// `spell` gives the JSON or the line for one row. A row with no text gets `{}` or nothing.
  void predict(PredictQueue &queue, const Options &flags, const TableRequest &request,
               const std::function<std::string(const Outputs &)> &spell) {
    readTables(options.source, request, [&](const TableRow &row) {
      std::optional<Example> example = encode(row);
      queue.add(slots, noneOrOne(example), [&](std::span<const Outputs> outputs) {
        std::string nothing = flags.json ? "{}" : "";
        return (outputs.empty() ? nothing : spell(outputs.front())) + '\n';
      });
    });
    queue.flush();
    noticeLong("examples", "cut off there");
  }

private:
  static int32_t ratingIn(const TableRow &row) {
    auto rating = static_cast<float>(numberIn(row.label).value_or(NAN));
    if (!std::isfinite(rating))
      fail("{}: the rating '{:.40}' is not a number{}", row.place.text(), row.label,
           row.label.find(',') == std::string::npos
               ? ""
               : "; a decimal comma is read only in a file with ';' between its columns");
    return std::bit_cast<int32_t>(rating);
  }
};

TableRequest requestToPredict(const Task &task, const Options &options) {
  refuseOtherFlags(task, options, {"text", "labelled"});
  TableRequest request{{.flags = options.columns, .needsLabel = false}, TableRequest::Bare::Texts};
  if (!options.format.empty())
    request.bare =
        options.format == "text" ? TableRequest::Bare::OnlyTexts : TableRequest::Bare::Labelled;
  return request;
}

std::unique_ptr<Dataset> openLabelled(const Manifest &manifest, const Stage &stage,
                                      const DataOptions &options) {
  TableStage table(manifest, stage, options);
  return table.open(table.makeLegend("class", /*isOnePerExample=*/true),
                    table.storedLabels("class").get());
}

std::unique_ptr<Dataset> openRated(const Manifest &manifest, const Stage &stage,
                                   const DataOptions &options) {
  return TableStage(manifest, stage, options).open({}, nullptr);
}

void predictLabels(Session &session, const Task &task, const Options &options) {
  TableRequest request = requestToPredict(task, options);
  PredictQueue queue(session, task, options,
                     {{"label", Element::Int}, {"probabilities", Element::Real, {"class"}, false}});
  TableStage table(session.manifest(), task.stages.front(), queue.dataOptions());
  std::shared_ptr<const Vocabulary> labels = table.storedLabels("class");
  request.isLabel = [&](const std::string &word) {
    std::optional<double> row = numberIn(word);
    return labels->find(word) || (row && *row >= 0 && *row < labels->size());
  };
  table.predict(queue, options, request, [&](const Outputs &outputs) {
    const std::string &label = labels->name(outputs.position("label", labels->size()));
    if (!options.json)
      return onOneLine(label);
    JsonLine line = {{"label", label}};
    for (int32_t row = 0; outputs.has("probabilities") && row < labels->size(); ++row)
      line["probabilities"][labels->name(row)] = outputs.real("probabilities", row);
    return line.dump();
  });
}

void predictRatings(Session &session, const Task &task, const Options &options) {
  TableRequest request = requestToPredict(task, options);
  request.isLabel = [](const std::string &word) { return numberIn(word).has_value(); };
  PredictQueue queue(session, task, options, {{"rating", Element::Real}});
  TableStage table(session.manifest(), task.stages.front(), queue.dataOptions());
  table.predict(queue, options, request, [&](const Outputs &outputs) {
    double rating = outputs.real("rating");
    return options.json ? JsonLine{{"rating", rating}}.dump() : formatted("{}", rating);
  });
}

} // namespace

const StageKind kLabelledTableStage =
                    pieceStageKind("labelled_table", 4, openLabelled, predictLabels),
                kRatedTableStage = pieceStageKind("rated_table", 4, openRated, predictRatings);

} // namespace weft::runtime
