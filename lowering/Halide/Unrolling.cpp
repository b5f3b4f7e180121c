#include "lowering/Halide/Unrolling.h"

#include "llvm/ADT/StringRef.h"

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;
using Halide::Expr;
using ir::Stmt;

/// A loop's name is all that a schedule can hand to the lowered code. The factor follows this.
constexpr llvm::StringLiteral kMark = "unrolled_by_";

/// How many of a loop's first steps pass the guard around its body, and the body without it. Halide
/// leaves a guard in if it depends on a load, as the end of an attention's keys does.
std::pair<Expr, Stmt> unguardedSteps(const ir::For *loop) {
  if (const auto *guard = loop->body.as<ir::IfThenElse>()) {
    ir::Interval passing = ir::solve_for_inner_interval(guard->condition, loop->name);
    if (passing.has_upper_bound() && !passing.has_lower_bound())
      return {Halide::min(loop->extent, passing.max + 1 - loop->min), guard->then_case};
  }
  return {loop->extent, loop->body};
}

class Unroller : public ir::IRMutator {
  using IRMutator::visit;

  Stmt visit(const ir::For *loop) override {
    int factor = 1;
    if (llvm::StringRef(loop->name).split(kMark).second.consumeInteger(10, factor))
      return IRMutator::visit(loop);
    Expr turn = ir::Variable::make(Halide::Int(32), loop->name);
    auto repeat = [&](const Stmt &body, const Expr &turns, const Expr &first, int steps) {
      std::vector<Stmt> copies(steps);
      for (int step = 0; step < steps; ++step)
        copies[step] = ir::substitute(loop->name, first + turn * steps + step, body);
      return ir::For::make(loop->name, 0, turns, loop->for_type, loop->partition_policy,
                           loop->device_api, ir::Block::make(copies));
    };
    auto [steps, body] = unguardedSteps(loop);
    Expr turns = Halide::max(steps, 0) / factor, done = turns * factor;
    return ir::Block::make(repeat(body, turns, loop->min, factor),
                           repeat(loop->body, loop->extent - done, loop->min + done, 1));
  }
};

} // namespace

void unrollWithTail(Halide::Stage stage, const Halide::RVar &loop, int factor) {
  if (factor > 1)
    stage.rename(loop, Halide::RVar(kMark.str() + std::to_string(factor)));
}

void unrollMarkedLoops(Halide::Pipeline &pipeline) {
  pipeline.add_custom_lowering_pass(new Unroller);
}

} // namespace weft::halide
