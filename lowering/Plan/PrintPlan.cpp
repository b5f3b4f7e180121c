#include "lowering/Plan/PrintPlan.h"

#include "lowering/Host/BufferTable.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace weft {
namespace {

class FunctionPrinter {
public:
  FunctionPrinter(func::FuncOp function, raw_ostream &stream) : table(function), stream(stream) {
    stream << "function " << function.getName() << "\n";
  }

  void printSlots() const {
    for (auto [index, slot] : llvm::enumerate(table.slots)) {
      stream << "  slot" << index << " holds ";
      llvm::interleaveComma(slot, stream, [&](host::AllocOp tenant) {
        if (tenant.getCopies() > 1)
          stream << tenant.getCopies() << " x ";
        stream << tenant.getTensor();
      });
      stream << "\n";
    }
  }

  void print(Operation *op) const {
    if (isa<host::LaunchOp, host::AdvanceOp>(op))
      stream.indent(2 * host::loopDepthOf(op));
    if (auto launch = dyn_cast<host::LaunchOp>(op)) {
      stream << "  " << names(launch.getOutputs())
             << (launch.getContinues().empty() ? " = " : " += ") << launch.getRoutine() << "("
             << names(launch.getInputs()) << ")";
      if (DimAttr when = launch.getWhenAttr())
        stream << " when " << when.getName();
      stream << "  # " << describeOrigin(op->getLoc()) << "\n";
    } else if (auto subset = dyn_cast<host::SubsetOp>(op)) {
      stream << "  " << names({subset.getMembers(), subset.getPlaces()}) << " = subset "
             << subset.getDim().getName() << "(" << names(subset.getChosen()) << ")  # "
             << describeOrigin(op->getLoc()) << "\n";
    } else if (auto advance = dyn_cast<host::AdvanceOp>(op)) {
      std::string dim = advance.getPositions().getDims().back().getName().str();
      stream << "for " << (advance.getReverse() ? "reverse(" + dim + ")" : dim) << "  # "
             << describeOrigin(op->getLoc()) << "\n";
    } else if (auto next = dyn_cast<host::NextStepOp>(op)) {
      stream << "  again until " << names(next.getUntil());
      for (auto [output, input] : llvm::zip_equal(next.getOutputs(), next.getInputs()))
        stream << ", " << names(input) << " = " << names(output);
      stream << "\n";
    }
  }

private:
  std::string names(ValueRange buffers) const {
    return llvm::join(llvm::map_range(buffers, [&](Value each) { return table.nameOf(each); }),
                      ", ");
  }

  host::BufferTable table;
  raw_ostream &stream;
};

} // namespace

void printPlan(const Plan &plan, raw_ostream &stream, function_ref<bool(host::LaunchOp)> picks) {
  stream << plan.getRoutines().size() << " routines\n";
  for (func::FuncOp function : plan.getHost().getOps<func::FuncOp>()) {
    if (!picks) {
      FunctionPrinter printer(function, stream);
      printer.printSlots();
      function.walk([&](Operation *op) { printer.print(op); });
    } else if (auto picked = llvm::filter_to_vector(host::opsIn<host::LaunchOp>(function), picks);
               !picked.empty()) {
      FunctionPrinter printer(function, stream);
      for (host::LaunchOp launch : picked)
        printer.print(launch);
    }
  }
}

} // namespace weft
