#include "runtime/native/LinkedModel.h"
#include "runtime/native/NativeEngine.h"

namespace weft::runtime {

LinkedModel openLinkedModel() {
  Variants variants;
  return {variants.chosen().manifest, std::make_unique<NativeEngine>(variants)};
}

} // namespace weft::runtime
