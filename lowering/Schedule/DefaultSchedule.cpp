#include "lowering/Passes.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Schedule.h"
#include "lowering/Schedule/SharedRows.h"
#include "lowering/Schedule/Templates/Defaults.h"
#include "lowering/Schedule/Templates/Run.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SCHEDULEPASS
#include "lowering/Passes.h.inc"

namespace {

StringRef templateFor(KernelOp kernel) {
  switch (kernel.getKind().value_or(KernelKind::Plain)) {
  case KernelKind::Attention:
    return "attention";
  case KernelKind::Pack:
    return "pack";
  case KernelKind::Matmul:
    return "matmul";
  case KernelKind::MatmulRows:
    return "matmul_rows";
  default:
    return kernel.getKind() == KernelKind::Scatter && Product::lastIn(*kernel.getBody())
               ? "scattered_matmul"
               : "plain";
  }
}

class DefaultSchedule : public impl::SchedulePassBase<DefaultSchedule> {
public:
  using SchedulePassBase::SchedulePassBase;

  void runOnOperation() override {
    try {
      templates::Templates all = templates::templatesOf(getOperation());
      for (auto function : getOperation().getOps<func::FuncOp>()) {
        for (KernelOp kernel : function.getOps<KernelOp>()) {
          if (failed(checkKind(kernel)))
            signalPassFailure();
          else
            schedule(kernel, all);
        }
      }
    } catch (const templates::Fault &fault) {
      emitError(fault.loc, fault.what());
      signalPassFailure();
    }
  }

private:
  void schedule(KernelOp kernel, const templates::Templates &all) const {
    Machine machine{.lanes = lanes,
                    .registers = registers,
                    .cacheBytes = cacheBytes,
                    .streamsOfPanel = streamsOfPanel};
    Limits limits{.target = "", .lanes = lanes, .pairs = pairs};
    Schedule().applyTo(kernel);
    for (Operation &op : *kernel.getBody()) {
      if (Product::match(&op)) {
        templates::Subject matmul(kernel, machine, &op);
        matmul.firstRegisterTile().applyTo(&op);
        templates::run(all, "register_tile", matmul, limits);
      } else if (bestRowsOfReduction(&op)) {
        templates::run(all, "reduction", {kernel, machine, &op}, limits);
      }
    }
    if (kernel.getStripAttr() && !canTile(kernel, kernel.getStripAttr()))
      kernel.emitRemark()
          << "this attention reads across its queries, so it keeps all their scores";
    templates::Subject whole(kernel, machine);
    templates::run(all, templateFor(kernel), whole, limits);
    templates::run(all, "finish", whole, limits);
  }
};

} // namespace
} // namespace weft
