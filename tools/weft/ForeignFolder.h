#pragma once

#include "runtime/weights/Safetensors.h"

namespace weft::tools {

/// A Hugging Face checkpoint on this machine. The hub's client and PyTorch's loader, which only
/// some checkpoints need, run in Python.
class ForeignFolder {
public:
  /// `source` is a folder, or else a name on the hub such as `owner/model`.
  ForeignFolder(const std::string &source, std::string python);

  const runtime::Path &path() const { return folder; }
  runtime::Safetensors openTensors() const;

private:
  /// Runs a command of checkpoints.py, and returns what it prints.
  std::string runHelper(std::vector<std::string> arguments) const;

  std::string python;
  runtime::Path folder;
};

/// Refuses an output folder that holds a model, unless the metadata of its `weights` has the key
/// that `command` leaves there: "imported" for "import".
void checkReplaceable(const runtime::Path &weights, const std::string &command);

} // namespace weft::tools
