#include "runtime/native/LinkedModel.h"
#include "runtime/native/NativeEngine.h"

namespace weft::runtime {

LinkedModel openLinkedModel() {
  Variants variants;
  return {variants.chosen().manifest, std::make_unique<NativeEngine>(variants)};
}

void weftOpenLoadedModel(LinkedModel &model) {
  Variants variants;
  auto engine = std::make_unique<NativeEngine>(variants);
  engine->keepNoPages();
  model = {variants.chosen().manifest, std::move(engine)};
}

} // namespace weft::runtime
