#include "dialect/Transforms/MeanField/Independence.h"

#include "dialect/IR/Builders.h"
#include "dialect/Transforms/MeanField/IndexForms.h"

using namespace mlir;

namespace weft::meanfield {

/// Supposes that the two uses are at one site, and looks for a contradiction or a false mask.
static bool mayMeet(FactorOp factor, Value first, Value second) {
  IndexForms forms;
  Point point = forms.anywhereIn(alignedDims(factor.getTerms()));
  VariableOp variable = variableUsedBy(first);
  for (DimAttr site : subtract(dimsOf(variable), variable.getValues()))
    if (!forms.supposeZero(
            forms.atVariable(first, point)[site].minus(forms.atVariable(second, point)[site])))
      return false;

  auto isHidden = [&](Value term) {
    VariableOp used = variableUsedBy(term);
    return used && used.getAllowed() &&
           forms.at(used.getAllowed(), forms.atVariable(term, point)).is(0);
  };
  return !(factor.getPresent() && forms.at(factor.getPresent(), point).is(0)) &&
         llvm::none_of(factor.getTerms(), isHidden);
}

std::optional<std::pair<size_t, size_t>> findRepeatedUse(FactorOp factor) {
  OperandRange terms = factor.getTerms();
  for (size_t second : llvm::seq(terms.size()))
    for (size_t first : llvm::seq(second))
      if (VariableOp variable = variableUsedBy(terms[first]);
          variable && variable == variableUsedBy(terms[second]) &&
          mayMeet(factor, terms[first], terms[second]))
        return std::pair(first, second);
  return std::nullopt;
}

} // namespace weft::meanfield
