#include "lowering/Halide/Unrolling.h"

#include "llvm/ADT/StringRef.h"

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;
using Halide::Expr;
using ir::Stmt;

/// A loop's name is all that a schedule can hand to the lowered code. The factor follows this.
constexpr llvm::StringLiteral kMark = "unrolled_by_";

class Unroller : public ir::IRMutator {
  using IRMutator::visit;

  Stmt visit(const ir::For *loop) override {
    int factor = 1;
    if (llvm::StringRef(loop->name).split(kMark).second.consumeInteger(10, factor))
      return IRMutator::visit(loop);
    Expr turn = ir::Variable::make(Halide::Int(32), loop->name);
    auto repeat = [&](const Expr &turns, const Expr &first, int steps) {
      std::vector<Stmt> copies;
      for (int step = 0; step < steps; ++step)
        copies.push_back(ir::substitute(loop->name, first + turn * steps + step, loop->body));
      return ir::For::make(loop->name, 0, turns, loop->for_type, loop->partition_policy,
                           loop->device_api, ir::Block::make(copies));
    };
    Expr length = Halide::max(loop->extent, 0);
    return ir::Block::make(repeat(length / factor, loop->min, factor),
                           repeat(length % factor, loop->min + length / factor * factor, 1));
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
