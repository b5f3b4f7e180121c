#include "dialect/IR/Checks.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult PackOp::verify() {
  if (!getType().isPacked())
    return emitOpError() << "expected a result with panels, found " << getType();
  return hasExactly(*this, "the result", getType().getDims(), dimsOf(getInput()));
}

void PackOp::evaluate(const Evaluation &e) { e.copy(e.view(getInput()), e.view(getResult())); }

} // namespace weft
