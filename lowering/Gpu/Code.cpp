#include "lowering/Gpu/Code.h"

namespace weft::gpu {

namespace ir = Halide::Internal;

Expr Code::let(const Expr &value) {
  if (ir::is_const(value) || value.as<ir::Variable>())
    return value;
  std::string name = ir::unique_name('v');
  pending.emplace_back([name, value = ir::common_subexpression_elimination(value)](Stmt rest) {
    return ir::LetStmt::make(name, value, std::move(rest));
  });
  return ir::Variable::make(value.type(), name);
}

void Code::run(const Stmt &statement) {
  pending.emplace_back([statement](Stmt rest) {
    return ir::is_no_op(rest) ? statement : ir::Block::make(statement, std::move(rest));
  });
}

void Code::loop(const Expr &count, llvm::function_ref<void(const Expr &)> body) {
  if (ir::is_const_one(count)) {
    body(0);
    return;
  }
  std::string name = ir::unique_name('i');
  Expr extent = let(count);
  run(ir::For::make(name, 0, extent, ir::ForType::Serial, Halide::Partition::Never,
                    Halide::DeviceAPI::None,
                    capture([&] { body(ir::Variable::make(Halide::Int(32), name)); })));
}

void Code::when(const Expr &condition, llvm::function_ref<void()> body) {
  if (condition.defined())
    run(ir::IfThenElse::make(condition, capture(body)));
  else
    body();
}

void Code::barrier() {
  using Fence = ir::CodeGen_GPU_Dev::MemoryFenceType;
  run(ir::Evaluate::make(ir::Call::make(Halide::Int(32), ir::Call::gpu_thread_barrier,
                                        {int{Fence::Device} | int{Fence::Shared}},
                                        ir::Call::Intrinsic)));
}

std::string Code::registers(Halide::Type type, int count) {
  std::string name = ir::unique_name('r');
  pending.emplace_back([=](Stmt rest) {
    return ir::Allocate::make(name, type, Halide::MemoryType::Register, {count}, ir::const_true(),
                              ir::Block::make(std::move(rest), ir::Free::make(name)));
  });
  return name;
}

Stmt Code::capture(llvm::function_ref<void()> body) {
  size_t start = pending.size();
  body();
  Stmt result = ir::Evaluate::make(0);
  for (; pending.size() > start; pending.pop_back())
    result = pending.back()(result);
  return result;
}

Expr load(Halide::Type type, const std::string &buffer, const Expr &index) {
  return ir::Load::make(type, buffer, index, {}, {}, ir::const_true(), {});
}

Stmt store(const std::string &buffer, const Expr &index, const Expr &value) {
  return ir::Store::make(buffer, value, index, {}, ir::const_true(), {});
}

std::optional<int> fixedValue(const Expr &value) {
  std::optional<int64_t> fixed = ir::as_const_int(value);
  return fixed ? std::optional(static_cast<int>(*fixed)) : std::nullopt;
}

static bool areFixed(const Expr &a, const Expr &b) { return ir::is_const(a) && ir::is_const(b); }

Expr quotient(const Expr &dividend, const Expr &divisor) {
  if (areFixed(dividend, divisor))
    return ir::simplify(dividend / divisor);
  if (ir::is_const_one(divisor))
    return dividend;
  return Halide::cast<int32_t>(Halide::cast<uint32_t>(dividend) / Halide::cast<uint32_t>(divisor));
}

Expr remainder(const Expr &dividend, const Expr &divisor) {
  if (areFixed(dividend, divisor) || ir::is_const_one(divisor))
    return ir::simplify(dividend % divisor);
  return Halide::cast<int32_t>(Halide::cast<uint32_t>(dividend) % Halide::cast<uint32_t>(divisor));
}

Expr quotientUp(const Expr &dividend, const Expr &divisor) {
  Expr raised = dividend + (divisor - 1);
  return quotient(areFixed(dividend, divisor) ? ir::simplify(raised) : raised, divisor);
}

Expr times(const Expr &a, const Expr &b) {
  if (areFixed(a, b))
    return ir::simplify(a * b);
  if (ir::is_const_one(a) || ir::is_const_one(b))
    return ir::is_const_one(a) ? b : a;
  return a * b;
}

Expr zeroUnless(const Expr &condition, const Expr &value) {
  return condition.defined() ? Halide::select(condition, value, 0.0F) : value;
}

Expr both(const Expr &first, const Expr &second) {
  if (!first.defined() || !second.defined())
    return first.defined() ? first : second;
  return first && second;
}

} // namespace weft::gpu
