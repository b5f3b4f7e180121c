#include "runtime/fields/FieldCodec.h"

#include "runtime/stages/StoredLabels.h"
#include "runtime/support/Messages.h"

#include <numeric>

namespace weft::runtime {

std::shared_ptr<LabelEncoder>
FieldContext::labelEncoder(const Stage &stage, const std::string &argument, bool isOnePerExample) {
  std::shared_ptr<LabelEncoder> &encoder = labels[learnedArgument(manifest, stage, argument)];
  if (!encoder)
    encoder = makeLabelEncoder(manifest, stage, argument, options, vocabularies, isOnePerExample);
  return encoder;
}

void FieldContext::keepWords(DimId dim, std::vector<std::string> all, size_t kept) {
  lengths[dim] = {all.size(), kept};
  all.resize(kept);
  words[dim] = std::move(all);
}

FieldCodec::FieldCodec(const Stage &stage, FieldContext &context, Column::Role role,
                       std::initializer_list<bool> scalars)
    : stage(stage), columns{{textArgument(stage, "column"), role}}, context(context) {
  for (bool isScalar : scalars)
    slots.push_back({stage.results[slots.size()], isScalar});
}

uint64_t FieldCodec::hash(uint64_t all, Codes codes) const {
  for (std::span<const int32_t> slot : codes)
    all = std::accumulate(slot.begin(), slot.end(), all, combineHash);
  return all;
}

void FieldCodec::expand(Codes codes, Batch &batch, Unseen &) const {
  for (size_t slot = 0; slot < slots.size(); ++slot)
    slots[slot].addTo(batch, codes[slot]);
}

void FieldCodec::noticeLong(std::string_view things, std::string_view units) const {
  if (tooLong > 0)
    notice("{}: {} of more than {} {} were cut off there: {}", context.options.source.name(),
           things, countArgument(stage, "length", 1), units, tooLong);
}

} // namespace weft::runtime
