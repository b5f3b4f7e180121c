#include "dialect/IR/WeftOps.h"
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

} // namespace weft
