#include "dialect/IR/Checks.h"

using namespace mlir;
using namespace weft::checks;

namespace weft {

LogicalResult RescaleOp::verify() {
  return hasOnly(*this, "the factor", dimsOf(getFactor()), dimsOf(getSum()));
}

} // namespace weft
