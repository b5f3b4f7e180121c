#pragma once

#include "runtime/support/Json.h"
#include "runtime/weights/Safetensors.h"

namespace weft::tools {

inline constexpr const char *kAdapterConfigFile = "adapter_config.json";

/// `models/bert` is a mistyped folder, not a name on the hub, if there is a folder `models`.
bool isHubName(const std::string &source);

/// A checkpoint of transformers or of PEFT: a folder, or a name on the hub.
class ForeignFolder {
public:
  /// Downloads all but the weights, which may prove to be of no use.
  ForeignFolder(std::string name, std::string python);

  const runtime::Path &path() const { return folder; }
  /// Whether it is PEFT's, and has no whole model.
  bool holdsAdapter() const;
  runtime::Safetensors openTensors() const;
  /// Its chat template in the form of a `ChatFormat`. `tokens` spells the special ones by role.
  runtime::Json describeChat(const std::string &text, const runtime::Json &tokens) const;

private:
  /// Returns what it printed.
  std::string runHelper(std::vector<std::string> arguments) const;

  std::string source, python;
  runtime::Path folder;
};

} // namespace weft::tools
