#pragma once

#include "runtime/tokens/Tokenizer.h"
#include "runtime/weights/Safetensors.h"

#include <functional>

namespace weft::tools {

/// Where an import, an export or quantised weights go. The metadata of its weights says that the
/// command made it, and has a checksum of the tensors and of each other file that has no mark of
/// its own, so that the next one replaces only those.
class ConvertedFolder {
public:
  using Files = runtime::Tokenizer::Files;
  using Tensors = std::vector<runtime::StoredTensor>;
  using Writer =
      std::function<void(const runtime::Path &, const Tensors &, const runtime::Metadata &)>;

  /// Refuses a folder that holds any other model, or edited weights. `command` is "import",
  /// "export", "merge" or "quantize".
  ConvertedFolder(runtime::Path weights, std::string command);

  /// Those beside the tensors of a weights folder. A user's would pass for a part of it.
  static std::vector<std::string> filesOfWeights();

  /// Writes the weights and `files`, and removes what else the earlier command wrote. Before that,
  /// it refuses a file of the user's under one of those names or of `reserved`.
  void write(const Writer &writeWeights, const Tensors &tensors, runtime::Metadata metadata,
             const Files &files, const std::vector<std::string> &reserved) const;

private:
  bool wrote(const std::string &name, std::string_view contents) const;

  runtime::Path weights, folder;
  std::string command;
  bool holdsEarlier = false;
  /// By the names of the files. An older folder has none.
  std::optional<runtime::Metadata> checksums;
};

} // namespace weft::tools
