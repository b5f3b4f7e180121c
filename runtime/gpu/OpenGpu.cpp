#include "runtime/gpu/GpuEngine.h"
#include "runtime/native/LinkedModel.h"

#include <nlohmann/json.hpp>

namespace weft::runtime {

LinkedModel openLinkedModel() {
  const WeftVariant &variant = weft_variants[0];
  return {variant.manifest, std::make_unique<GpuEngine>(
                                variant, parseManifest(nlohmann::json::parse(variant.manifest)))};
}

} // namespace weft::runtime
