#pragma once

#include "runtime/weights/Safetensors.h"

namespace weft::tools {

/// A Hugging Face checkpoint on this machine. The hub's client and PyTorch's loader, which only
/// some checkpoints need, run in Python.
class ForeignFolder {
public:
  /// `source` is a folder, or else a name on the hub such as `gpt2` or `owner/model`, perhaps with
  /// `@revision`.
  ForeignFolder(const std::string &source, std::string python);

  const runtime::Path &path() const { return folder; }
  runtime::Safetensors openTensors() const;

private:
  /// Runs a command of checkpoints.py, and returns what it prints.
  std::string runHelper(std::vector<std::string> arguments) const;

  std::string python;
  runtime::Path folder;
};

} // namespace weft::tools
