#pragma once

#include "runtime/data/Table.h"
#include "runtime/supervised/PieceStage.h"

namespace weft::runtime {

/// The stages that read a table: `labelled_table` and `rated_table`.
class TableStage : public PieceStage {
public:
  TableStage(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : PieceStage(manifest, stage, options, {false, false, true, true}) {}

  /// All fields but the last. Empty if the row has no text.
  std::optional<Example> encode(const TableRow &row);
  std::unique_ptr<Dataset> open(ExampleSpool::Legend legend, const Vocabulary *classes);
};

} // namespace weft::runtime
