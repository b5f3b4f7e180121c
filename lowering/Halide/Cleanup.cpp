#include "lowering/Halide/Cleanup.h"

#include "lowering/Halide/Products.h"

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;

class Cleaner : public ir::IRMutator {
  using IRMutator::visit;

  /// Halide gives an array on the stack the place of an earlier one of the same type, and LLVM
  /// leaves sums in memory if they share a place with an array that is indexed by a loop. So they
  /// get a type of their own, which only sizes them.
  ir::Stmt visit(const ir::Allocate *array) override {
    if (!array->name.starts_with(kRegisterTileName))
      return IRMutator::visit(array);
    return ir::Allocate::make(array->name, Halide::UInt(32), array->memory_type, array->extents,
                              array->condition, mutate(array->body));
  }

  /// What `choose` made is a select again, or a mask of several vectors goes through integers.
  Expr visit(const ir::Call *call) override {
    bool isChoice = call->is_intrinsic(ir::Call::mux) && call->args.size() == 3;
    const auto *index = isChoice ? call->args[0].as<ir::Cast>() : nullptr;
    if (!index || !index->value.type().is_bool())
      return IRMutator::visit(call);
    return ir::Select::make(mutate(index->value), mutate(call->args[2]), mutate(call->args[1]));
  }
};

} // namespace

void cleanUpForLlvm(Halide::Pipeline &pipeline) { pipeline.add_custom_lowering_pass(new Cleaner); }

} // namespace weft::halide
