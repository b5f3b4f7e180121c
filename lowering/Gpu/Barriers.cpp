#include "lowering/Gpu/Barriers.h"

namespace weft::gpu {

namespace {

using namespace Halide::Internal;

struct Contents : IRVisitor {
  template <typename Node>
  explicit Contents(const Node &node) {
    node.accept(this);
  }

  using IRVisitor::visit;
  void visit(const Call *call) override {
    hasBarrier |= call->is_intrinsic(Call::gpu_thread_barrier);
    IRVisitor::visit(call);
  }
  void visit(const Load * /*load*/) override { hasLoad = true; }

  bool hasBarrier = false, hasLoad = false;
};

struct BarrierRewriter {
  /// `reached` is whether the statement would have run, or undefined if it always would.
  Stmt rewrite(const Stmt &statement, const Expr &reached) const {
    if (statement.as<Free>())
      return statement;
    if (const auto *block = statement.as<Halide::Internal::Block>();
        block && (block->rest.as<Free>() || Contents(statement).hasBarrier))
      return Halide::Internal::Block::make(rewrite(block->first, reached),
                                           rewrite(block->rest, reached));
    if (!Contents(statement).hasBarrier)
      return IfThenElse::make(
          thread < (reached.defined() ? Halide::select(reached, threads, 0) : threads), statement);
    if (const auto *let = statement.as<LetStmt>())
      return LetStmt::make(let->name, ifReached(let->value, reached), rewrite(let->body, reached));
    if (const auto *branch = statement.as<IfThenElse>())
      return rewrite(branch->then_case, both(reached, branch->condition));
    if (const auto *loop = statement.as<For>()) {
      bool isEntered = is_positive_const(loop->extent);
      // The length of a loop that was not reached may be anything.
      Expr length = reached.defined() ? Halide::select(reached, loop->extent, 1) : loop->extent;
      return For::make(loop->name, 0, isEntered ? loop->extent : Halide::max(length, 1),
                       loop->for_type, loop->partition_policy, loop->device_api,
                       rewrite(loop->body, isEntered ? reached : both(reached, loop->extent > 0)));
    }
    if (const auto *array = statement.as<Allocate>())
      return Allocate::make(array->name, array->type, array->memory_type, array->extents,
                            array->condition, rewrite(array->body, reached));
    return statement;
  }

  static Expr ifReached(const Expr &value, const Expr &reached) {
    if (!reached.defined() || !Contents(value).hasLoad)
      return value;
    return Call::make(value.type(), Call::if_then_else, {reached, value, make_zero(value.type())},
                      Call::PureIntrinsic);
  }

  Expr thread;
  int threads = 0;
};

} // namespace

Stmt makeBarriersUnconditional(const Stmt &kernel, const Expr &thread, int threads) {
  return BarrierRewriter{thread, threads}.rewrite(kernel, Expr());
}

} // namespace weft::gpu
