#include "lowering/Gpu/Ptx.h"

#include <numbers>

namespace weft::gpu::ptx {

using halide::Real;
using Halide::Internal::Call;

namespace {

Expr instruction(Halide::Type type, const std::string &name,
                 const std::vector<Expr> &operands = {}) {
  return Call::make(type, "weft_" + name, operands, Call::Extern);
}

void run(Code &code, const std::string &name, const std::vector<Expr> &operands = {}) {
  code.run(Halide::Internal::Evaluate::make(instruction(Halide::Int(32), name, operands)));
}

Fragment fragmentOf(Code &code, Halide::Type type, const std::string &name,
                    const std::vector<Expr> &operands) {
  Expr words = code.let(
      Halide::reinterpret(type.with_lanes(4), instruction(Halide::UInt(128), name, operands)));
  Fragment fragment;
  for (auto [index, word] : llvm::enumerate(fragment))
    word = Halide::Internal::Shuffle::make_extract_element(words, static_cast<int>(index));
  return fragment;
}

Real apply(const std::string &intrinsic, llvm::ArrayRef<Real> operands) {
  auto exprs = llvm::map_range(operands, std::mem_fn(&Real::expr));
  return Call::make(Halide::Float(32), intrinsic, std::vector<Expr>(exprs.begin(), exprs.end()),
                    Call::PureExtern);
}

Real roughExponential(const Real &x) {
  return apply("llvm.nvvm.ex2.approx.ftz.f", {x * std::numbers::log2e_v<float>});
}

} // namespace

Expr sharedMemory() { return instruction(Halide::Handle(), "shared"); }

halide::Primitives primitives(bool isForSoftmax) {
  return {
      .exp = isForSoftmax ? roughExponential : halide::exponential,
      .maximum = [](const Real &a, const Real &b) { return apply("llvm.maximum.f32", {a, b}); },
      .minimum = [](const Real &a, const Real &b) { return apply("llvm.minimum.f32", {a, b}); }};
}

Expr threadIndex(int threads) { return instruction(Halide::Int(32), "thread") & (threads - 1); }

Expr exchange(const Expr &value, int mask) {
  return Halide::reinterpret(
      value.type(),
      instruction(Halide::Int(32), "exchange", {Halide::reinterpret<int32_t>(value), mask}));
}

Expr leastInWarp(const Expr &value) { return instruction(Halide::Int(32), "least", {value}); }

Expr roundToWord(llvm::ArrayRef<Expr> terms) {
  return Call::make(Halide::Int(32), terms.size() == 2 ? "weft_round_bf16" : "weft_round_tf32",
                    terms.vec(), Call::PureExtern);
}

Fragment loadMatrices(Code &code, const Expr &row, bool transposed) {
  return fragmentOf(code, Halide::Int(32), transposed ? "load_transposed" : "load_matrices", {row});
}

Fragment multiplyAdd(Code &code, Precision precision, const Fragment &lhs,
                     const std::array<Expr, 2> &rhs, const Fragment &sums) {
  std::vector<Expr> operands(lhs.begin(), lhs.end());
  llvm::append_range(operands, rhs);
  llvm::append_range(operands, sums);
  return fragmentOf(code, Halide::Float(32), std::string("mma_") + nameOf(precision), operands);
}

void startCopy(Code &code, const Expr &word, const std::string &buffer, const Expr &byteOffset,
               const Expr &bytes) {
  run(code, "copy",
      {word, Halide::Internal::Variable::make(Halide::Handle(), buffer), byteOffset, bytes});
}

void commitCopies(Code &code) { run(code, "commit_copies"); }

void awaitCopies(Code &code, const Expr &pending) { run(code, "await_copies", {pending}); }

} // namespace weft::gpu::ptx
