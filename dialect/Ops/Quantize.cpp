#include "dialect/IR/Checks.h"
#include "dialect/Interfaces/Reference.h"

#include <cmath>
#include <span>

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

/// In the f32 arithmetic of compiled code, so that both pick the same bytes for the same reals.
static void roundBlock(std::span<double> elements) {
  float peak = QuantizedRow::kLeastPeak;
  for (double element : elements) {
    if (!std::isfinite(static_cast<float>(element))) {
      std::ranges::fill(elements, std::numeric_limits<double>::quiet_NaN());
      return;
    }
    peak = std::max(peak, std::abs(static_cast<float>(element)));
  }
  float inverse = QuantizedRow::kLargestByte / peak;
  float scale = peak * (1.0F / QuantizedRow::kLargestByte);
  for (double &element : elements)
    element = std::nearbyint(double{static_cast<float>(element)} * inverse) * scale;
}

LogicalResult QuantizeOp::verify() {
  TensorType type = getType();
  Dims row = type.getQuantizedDims();
  if (type.getStored() != StoredType::Int8Blockwise || type.isPacked() ||
      type.getDims().take_back(row.size()) != ArrayRef(row))
    return emitOpError() << "expected a result in blockwise i8 along its last dimensions, found "
                         << type;
  return hasExactly(*this, "the result", type.getDims(), dimsOf(getInput()));
}

/// A block of a row of several dimensions may lie across any of them.
bool QuantizeOp::movesAlong(DimAttr dim) {
  Dims row = getType().getQuantizedDims();
  return row.size() > 1 && llvm::is_contained(row, dim);
}

bool QuantizeOp::isBlockwise(DimAttr /*dim*/) { return false; }

void QuantizeOp::evaluate(const Evaluation &e) {
  View result = e.view(getResult());
  e.copy(e.view(getInput()), result);
  int64_t length = getType().getQuantizedRow().length;
  for (int64_t row = 0; row < e.example.count(result.dims); row += length)
    for (int64_t start = 0; start < length; start += QuantizedRow::kActivationBlock)
      roundBlock(std::span(&result[row + start],
                           std::min<int64_t>(QuantizedRow::kActivationBlock, length - start)));
}

} // namespace weft
