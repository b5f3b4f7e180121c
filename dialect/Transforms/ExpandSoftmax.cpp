#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Softmax.h"

namespace weft {

#define GEN_PASS_DEF_EXPANDSOFTMAX
#include "dialect/Transforms/Passes.h.inc"

namespace {

struct ExpandSoftmax : impl::ExpandSoftmaxBase<ExpandSoftmax> {
  void runOnOperation() override {
    getOperation().walk([](SoftmaxOp softmax) { expandSoftmax(softmax); });
  }
};

} // namespace
} // namespace weft
