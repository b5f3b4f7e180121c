#include "dialect/Fusion/Passes.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SPLITDECODINGPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {
struct SplitDecoding : impl::SplitDecodingPassBase<SplitDecoding> {
  void runOnOperation() override {}
};
} // namespace
} // namespace weft
