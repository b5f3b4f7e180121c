#include "dialect/IR/WeftOps.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::interpreter;

namespace weft {

bool StopGradientOp::keepsLayoutOfInput() { return true; }

void StopGradientOp::interpret(Frame &frame) {
  frame.define(getResult(), frame.detach(frame.lookup(getInput())));
}

std::optional<Interval> StopGradientOp::inferRange(ArrayRef<Interval> operands) {
  return operands[0];
}

Value WatchOp::buildGradient(TensorBuilder & /*t*/, unsigned /*operand*/, const Cotangent &result,
                             const BackwardPass & /*pass*/) {
  return result.gradient;
}

} // namespace weft
