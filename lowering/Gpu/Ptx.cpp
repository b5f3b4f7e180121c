#include "lowering/Gpu/Ptx.h"

#include "llvm/Support/FormatVariadic.h"

#include <numbers>

namespace weft::gpu::ptx {

using Halide::Internal::Call;

namespace {

constexpr llvm::StringLiteral kPair = "weft_bf16_pair", kThread = "weft_thread";

std::string multiplierName(Precision precision) {
  return std::string("weft_mma_") + nameOf(precision);
}

/// Arguments are `%x0` and so on, and so are the words of the result.
std::string bodyOf(llvm::StringRef name, int arguments, llvm::StringRef instruction,
                   llvm::StringRef result) {
  std::string body = llvm::formatv("{{\n\t.reg .b32 %x<{0}>;\n", std::max(arguments, 1));
  for (int index = 0; index < arguments; ++index)
    body += llvm::formatv("\tld.param.b32 %x{0}, [{1}_param_{0}];\n", index, name);
  return body + llvm::formatv("\t{0};\n\tst.param{1};\n\tret;\n}", instruction, result).str();
}

void define(std::string &module, llvm::StringRef name, const std::string &body) {
  size_t mention = module.find(name);
  if (mention == std::string::npos)
    return;
  constexpr std::string_view kDeclared = ".extern ";
  module.replace(module.find(';', mention), 1, body);
  module.erase(module.rfind(kDeclared, mention), kDeclared.size());
}

} // namespace

halide::Real exponential(const halide::Real &x) {
  return Call::make(Halide::Float(32), "llvm.nvvm.ex2.approx.ftz.f",
                    {(x * std::numbers::log2e_v<float>).expr}, Call::PureExtern);
}

Expr threadIndex(int threads) {
  return Call::make(Halide::Int(32), kThread.str(), std::vector<Expr>(), Call::Extern) &
         (threads - 1);
}

Expr exchange(const Expr &value, int mask) {
  constexpr int kAllThreads = -1, kWholeWarp = 31;
  Expr bits = Call::make(Halide::Int(32), "llvm.nvvm.shfl.sync.bfly.i32",
                         {kAllThreads, Halide::reinterpret<int32_t>(value), mask, kWholeWarp},
                         Call::Extern);
  return Halide::reinterpret(value.type(), bits);
}

Expr roundToWord(llvm::ArrayRef<Expr> terms) {
  if (terms.size() == 2)
    return Call::make(Halide::Int(32), kPair.str(), terms.vec(), Call::PureExtern);
  // The tensor cores drop the last 13 bits.
  return Halide::reinterpret<int32_t>(halide::bitsPlus(terms.front(), Expr(1U << 12)));
}

std::array<Expr, 4> multiplyAdd(Code &code, Precision precision, llvm::ArrayRef<Expr> tall,
                                llvm::ArrayRef<Expr> wide, llvm::ArrayRef<Expr> sums) {
  std::vector<Expr> arguments = sums.vec();
  llvm::append_range(arguments, tall);
  llvm::append_range(arguments, wide);
  // Halide would make a call for each lane of a vector, so the four sums return as one integer.
  Expr words = code.let(Halide::reinterpret(
      Halide::Float(32, 4),
      Call::make(Halide::UInt(128), multiplierName(precision), arguments, Call::Extern)));
  std::array<Expr, 4> results;
  for (auto [index, result] : llvm::enumerate(results))
    result = Halide::Internal::Shuffle::make_extract_element(words, static_cast<int>(index));
  return results;
}

std::string extract(llvm::StringRef module, llvm::StringRef kernel) {
  constexpr llvm::StringLiteral kEntry = "\n.visible .entry ", kEnd = "// -- End function\n}\n";
  llvm::StringRef own = module.substr(module.find((kEntry + kernel + "(").str()));
  return (module.split(kEntry).first + own.split(kEnd).first + kEnd).str();
}

std::string complete(std::string module, int threads) {
  define(module, kThread, bodyOf(kThread, 0, "mov.u32 %x0, %tid.x", ".b32 [func_retval0], %x0"));
  define(module, kPair,
         bodyOf(kPair, 2, "cvt.rn.bf16x2.f32 %x0, %x1, %x0", ".b32 [func_retval0], %x0"));
  for (Precision precision : {Precision::Tf32, Precision::Bf16}) {
    std::string instruction = llvm::formatv(
        "mma.sync.aligned.m16n8k{0}.row.col.f32.{1}.{1}.f32 {2}, {{%x4, %x5, %x6, "
        "%x7}, {{%x8, %x9}, {2}",
        precision == Precision::Bf16 ? 16 : 8, nameOf(precision), "{%x0, %x1, %x2, %x3}");
    std::string name = multiplierName(precision);
    define(module, name,
           bodyOf(name, 10, instruction, ".v4.b32 [func_retval0], {%x0, %x1, %x2, %x3}"));
  }
  // Without the second bound, ptxas spills a few registers to fit one more block on a processor.
  module.insert(module.find("\n{", module.find(".entry")),
                llvm::formatv("\n.maxntid {0}\n.minnctapersm 1", threads));
  return module;
}

} // namespace weft::gpu::ptx
