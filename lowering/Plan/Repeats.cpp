#include "lowering/Plan/Repeats.h"

using namespace mlir;

namespace weft {

Launch RepeatedKernels::outline(KernelOp kernel) {
  auto &alike = outlined[llvm::hash_combine(kernel->getRawDictionaryAttrs(),
                                            llvm::hash_combine_range(kernel->getOperandTypes()),
                                            llvm::hash_combine_range(kernel->getResultTypes()))];
  for (auto &[earlier, launch] : alike) {
    if (earlier->getAttrDictionary() == kernel->getAttrDictionary() &&
        earlier->getOperandTypes() == kernel->getOperandTypes() &&
        OperationEquivalence::isRegionEquivalentTo(&earlier.getBodyRegion(),
                                                   &kernel.getBodyRegion(),
                                                   OperationEquivalence::IgnoreLocations))
      return launch;
  }
  return alike.emplace_back(kernel, outlineKernel(kernel, routines)).second;
}

} // namespace weft
