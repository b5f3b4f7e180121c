#include "lowering/Halide/Accesses.h"

#include "lowering/Halide/Products.h"

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;

class AccessLister : public ir::IRVisitor {
public:
  std::vector<Access> accesses;

private:
  using IRVisitor::visit;

  template <typename Let>
  void visitLet(const Let *let) {
    let->value.accept(this);
    if (let->value.type().is_scalar())
      lets[let->name] = ir::substitute(lets, let->value);
    let->body.accept(this);
  }
  void visit(const ir::Let *let) override { visitLet(let); }
  void visit(const ir::LetStmt *let) override { visitLet(let); }

  void visit(const ir::ProducerConsumer *stage) override {
    ir::ScopedValue<bool> inside(isSumming, isSumming || isRegisterSum(stage));
    IRVisitor::visit(stage);
  }

  void visit(const ir::For *loop) override {
    auto &around = isSumming ? termLoops : loops;
    around.push_back(loop);
    loop->body.accept(this);
    around.pop_back();
  }

  template <typename Node>
  void visitAccess(const Node *node, Halide::Type type) {
    IRVisitor::visit(node);
    const auto *ramp = node->index.template as<ir::Ramp>();
    if (node->param.defined() && ramp && ir::is_const_one(ramp->stride))
      accesses.push_back({node->name, ir::substitute(lets, ramp->base), ramp->lanes, type.bytes(),
                          loops, termLoops});
  }
  void visit(const ir::Load *load) override { visitAccess(load, load->type); }
  void visit(const ir::Store *store) override { visitAccess(store, store->value.type()); }

  std::map<std::string, Expr> lets;
  std::vector<const ir::For *> loops, termLoops;
  bool isSumming = false;
};

struct LoadLister : ir::IRGraphVisitor {
  using IRGraphVisitor::visit;
  void visit(const ir::Load *load) override {
    loads.push_back(load);
    IRGraphVisitor::visit(load);
  }

  std::vector<const ir::Load *> loads;
};

} // namespace

bool Access::variesWith(const ir::For *loop) const { return ir::expr_uses_var(first, loop->name); }

bool Access::isPredictable() const {
  LoadLister lister;
  first.accept(&lister);
  auto all = llvm::concat<const ir::For *const>(loops, termLoops);
  auto isSettled = [&](const ir::Load *load) {
    return load->param.defined() && llvm::none_of(all, [&](const ir::For *loop) {
             return ir::expr_uses_var(load->index, loop->name);
           });
  };
  return llvm::all_of(lister.loads, isSettled);
}

Expr Access::start() const {
  Expr index = first;
  for (const ir::For *loop : llvm::concat<const ir::For *const>(loops, termLoops))
    index = ir::substitute(loop->name, 0, index);
  return index;
}

std::vector<Access> listAccesses(const ir::Stmt &statement) {
  AccessLister lister;
  statement.accept(&lister);
  return std::move(lister.accesses);
}

bool isRegisterSum(const ir::Stmt &statement) {
  const auto *stage = statement.as<ir::ProducerConsumer>();
  return stage && stage->is_producer && stage->name.starts_with(kRegisterTileName);
}

} // namespace weft::halide
