#pragma once

#include "tools/weft/quantize/Balance.h"

namespace weft::tools {

/// The tensors of a file in their new storage, and their balances. They are converted a slab at a
/// time, into a temporary file.
class Conversion {
public:
  Conversion(const runtime::Safetensors &file, const runtime::StorageByName &storage,
             const std::map<std::string, Emphasis> &emphases, unsigned threads);

  /// They point into this conversion.
  const std::vector<runtime::StoredTensor> &tensors() const { return converted; }

private:
  std::optional<runtime::MappedFile> bytes;
  std::vector<runtime::StoredTensor> converted;
};

} // namespace weft::tools
