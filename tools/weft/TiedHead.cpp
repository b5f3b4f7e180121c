#include "tools/weft/TiedHead.h"

#include "runtime/support/Messages.h"
#include "tools/weft/Conventions.h"
#include "tools/weft/ForeignConfig.h"

namespace weft::tools {
namespace {

using frontend::TensorMapping;

constexpr const char *kKey = "tie_word_embeddings";

bool isHead(const std::string &name) {
  return matchesWhole(conventions("tied_heads")["tensors"], name);
}

bool hasHead(const TensorMapping &mapping) { return std::ranges::any_of(mapping.names, isHead); }

bool ties(const TensorMapping &mapping) {
  return hasHead(mapping) && !std::ranges::all_of(mapping.names, isHead);
}

} // namespace

void refuseUntiedHead(const frontend::ForeignConfig &config,
                      const frontend::CheckpointTensors &layout, const runtime::Safetensors &file) {
  runtime::Json kind = valueOf(config, "architectures.0");
  if (valueOf(config, kKey) != false || layout.readKeys.contains(kKey) ||
      (kind.is_string() && !matchesWhole(conventions("tied_heads")["classes"], kind)))
    return;
  auto isStored = [&](const std::string &name) {
    return file.find(name) != nullptr || file.find(layout.prefix + name) != nullptr;
  };
  for (const TensorMapping &mapping : layout.mappings) {
    if (!ties(mapping) || std::ranges::none_of(mapping.names, isStored))
      continue;
    std::vector<std::string> heads, others;
    for (const std::string &name : mapping.names)
      (isHead(name) ? heads : others).push_back(name);
    for (const std::vector<std::string> &side : {heads, others})
      if (std::ranges::none_of(side, isStored))
        runtime::fail("{}: '{}' is false, but the checkpoint lacks the tensor '{}'; set it to true "
                      "if '{}' and '{}' are one",
                      config.path, kKey, side[0], others[0], heads[0]);
  }
}

void declareTiedHead(runtime::Json &config, const frontend::CheckpointTensors &layout) {
  bool isShared = std::ranges::any_of(layout.mappings, ties),
       isNamed = std::ranges::any_of(layout.mappings, hasHead);
  // The head of a type that is not listed may have any name.
  if (layout.exportedConfig.contains(kKey) || (!isNamed && !defaultsFor(config).contains(kKey)))
    return;
  bool isTied = isShared || !isNamed;
  if (config.value(kKey, defaultsFor(config).value(kKey, runtime::Json())) != isTied)
    config[kKey] = isTied;
}

} // namespace weft::tools
