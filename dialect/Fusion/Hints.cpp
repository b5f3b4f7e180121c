#include "dialect/Fusion/Hints.h"

using namespace mlir;

namespace weft {

Hints Hints::of(Operation *op) {
  auto attr = cast_if_present<HintsAttr>(op->getDiscardableAttr(kHintsAttr));
  if (!attr)
    return {};
  return {attr.getKeep(),   attr.getFuse(),  attr.getPack(),    attr.getPanel(),
          attr.getLayout(), attr.getPlace(), attr.getAllKeys(), attr.getAgain()};
}

void Hints::applyTo(Operation *op) const {
  if (*this == Hints())
    op->removeDiscardableAttr(kHintsAttr);
  else
    op->setDiscardableAttr(kHintsAttr, HintsAttr::get(op->getContext(), keep, fuse, pack, panel,
                                                      layout, place, allKeys, again));
}

} // namespace weft
