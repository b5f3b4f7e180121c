// A pass plug-in that replaces tanh by a clamp to [-1, 1]. docs/guide/extending.md says how to use
// it.

#include "dialect/IR/Stages.h"
#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

namespace {

void replaceByClamp(math::TanhOp tanh) {
  // The new ops keep the location, which holds the name that schedules use.
  ImplicitLocOpBuilder builder(tanh.getLoc(), tanh);
  Value lowest = arith::ConstantOp::create(builder, builder.getF32FloatAttr(-1));
  Value highest = arith::ConstantOp::create(builder, builder.getF32FloatAttr(1));
  Value clamped = math::ClampFOp::create(builder, tanh.getOperand(), lowest, highest);
  tanh.replaceAllUsesWith(clamped);
  tanh.erase();
}

struct HardTanh : PassWrapper<HardTanh, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HardTanh)

  HardTanh() = default;
  HardTanh(const HardTanh &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "hard-tanh"; }
  StringRef getDescription() const override { return "Replaces tanh by a clamp to [-1, 1]"; }

  void runOnOperation() override {
    getOperation().walk([&](weft::MapOp map) {
      if (weft::stageOf(map.getLoc()).starts_with(stage))
        map.walk(replaceByClamp);
    });
  }

  Option<std::string> stage{*this, "stage", llvm::cl::desc("Only in stages whose names start so")};
};

} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "HardTanh", "1", [] { PassRegistration<HardTanh>(); }};
}
