#include "runtime/supervised/Tables.h"

#include "runtime/support/Messages.h"

#include <bit>
#include <cmath>

namespace weft::runtime {
namespace {

int32_t ratingIn(const TableRow &row) {
  auto rating = static_cast<float>(numberIn(row.label).value_or(NAN));
  if (!std::isfinite(rating))
    fail("{}: the rating '{:.40}' is not a number{}", row.place.text(), row.label,
         row.label.find(',') == std::string::npos
             ? ""
             : "; a decimal comma is read only in a file with ';' between its columns");
  return std::bit_cast<int32_t>(rating);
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

} // namespace

std::optional<Example> TableStage::encode(const TableRow &row) {
  Ids a = unknowns.ids(tokenizer, row.text, row.place);
  std::optional<Ids> b =
      row.pair ? std::optional(unknowns.ids(tokenizer, *row.pair, row.place)) : std::nullopt;
  if (a.empty() || (b && b->empty()))
    return std::nullopt;
  tooLong += layout.cut(a, b);
  Sequence sequence = layout.arrange(a, b);
  return Example{row.place, {sequence.tokens, sequence.segments, {sequence.pooled}}};
}

std::unique_ptr<Dataset> TableStage::open(ExampleSpool::Legend legend, const Vocabulary *classes) {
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

const StageKind kLabelledTableStage = pieceStageKind("labelled_table", 4, openLabelled),
                kRatedTableStage = pieceStageKind("rated_table", 4, openRated);

} // namespace weft::runtime
