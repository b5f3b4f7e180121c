#pragma once

#include "runtime/weights/Narrow.h"
#include "tools/weft/quantize/Uses.h"

namespace weft::tools {

/// A `--keep PATTERN[=TYPE]`.
struct KeepRule {
  std::string pattern;
  /// If none, the parameters stay as they are.
  std::optional<StoredType> type;

  /// Refuses a type that is narrower than `to`.
  static KeepRule parse(const std::string &text, StoredType to);
};

/// The storage of the tensors of `file` under `--to`, with no balances yet. Of the rules that match
/// a name the last counts, and one that matches none is refused.
runtime::StorageByName chooseStorage(const runtime::Safetensors &file, const WeightUses &uses,
                                     StoredType to, llvm::ArrayRef<KeepRule> rules);

} // namespace weft::tools
