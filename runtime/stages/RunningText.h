#pragma once

#include "runtime/stages/Stages.h"
#include "runtime/tokens/Units.h"

namespace weft::runtime {

/// What the stages that read a corpus share.
class RunningText : public Dataset {
public:
  /// Without a tokenizer in `options`, it learns one of `unit` from the text.
  RunningText(const Manifest &manifest, const Stage &stage, const DataOptions &options,
              Corpus::Form form, Unit unit = Unit::Pieces);

  int batchSize() const override { return rows; }
  uint64_t fingerprint() const override { return text.fingerprint(); }
  const Corpus *corpus() const override { return &text; }

protected:
  /// Sets `rows` to the batch that was asked for, or as many as can each have `pieces` tokens.
  void fitRows(const DataOptions &options, int64_t pieces, int rowsPerStrip = 1);
  std::span<int32_t> addField(Batch &batch, int result, int64_t length) const {
    return batch.fields[results[result]].add(static_cast<int32_t>(length));
  }

  std::vector<std::string> results;
  uint64_t seed;
  Corpus text;
  int rows = 0;
};

/// For a stage whose examples have `length` positions of `seq`.
void addTypicalLength(const Stage &stage, TypicalSizes &sizes);

template <typename Data>
std::unique_ptr<Dataset> openAs(const Manifest &manifest, const Stage &stage,
                                const DataOptions &options) {
  return std::make_unique<Data>(manifest, stage, options);
}

} // namespace weft::runtime
