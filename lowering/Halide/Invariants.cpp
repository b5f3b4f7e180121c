#include "lowering/Halide/Invariants.h"

#include "llvm/ADT/STLExtras.h"

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;
using Halide::Expr;
using ir::Stmt;

/// Replaces those loads in one nest of loops by variables.
class NestHoister : public ir::IRMutator {
public:
  Stmt hoistFrom(const Stmt &nest) {
    Stmt result = mutate(nest);
    for (const auto &[name, load] : llvm::reverse(hoisted))
      result = ir::LetStmt::make(name, load, result);
    return result;
  }

private:
  using IRMutator::visit;

  template <typename Binder>
  auto within(const Binder *binder) {
    ir::ScopedBinding<> bound(varying, binder->name);
    return IRMutator::visit(binder);
  }
  Stmt visit(const ir::For *loop) override { return within(loop); }
  Stmt visit(const ir::LetStmt *let) override { return within(let); }
  Expr visit(const ir::Let *let) override { return within(let); }

  Expr visit(const ir::Load *load) override {
    if (load->type != Halide::Int(32) || !load->name.starts_with(kInputName) ||
        !ir::is_pure(load->index) || ir::expr_uses_vars(load->index, varying))
      return IRMutator::visit(load);
    auto known =
        llvm::find_if(hoisted, [&](const auto &let) { return ir::equal(let.second, Expr(load)); });
    if (known == hoisted.end())
      known = hoisted.emplace(known, ir::unique_name('t'), load);
    return ir::Variable::make(load->type, known->first);
  }

  ir::Scope<> varying;
  std::vector<std::pair<std::string, Expr>> hoisted;
};

class Hoister : public ir::IRMutator {
  using IRMutator::visit;
  Stmt visit(const ir::For *loop) override { return NestHoister().hoistFrom(loop); }
};

} // namespace

void hoistInvariantLoads(Halide::Pipeline &pipeline) {
  pipeline.add_custom_lowering_pass(new Hoister);
}

} // namespace weft::halide
