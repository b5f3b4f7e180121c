#include "dialect/Ops/ScalarProgram.h"

#include "dialect/Interfaces/Reference.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace weft::interpreter {

using Operands = ScalarProgram::Operands;
using Function = ScalarProgram::Function;

static double truth(bool holds) { return holds ? -1 : 0; }

static uint64_t unsignedBits(double value, unsigned width) {
  return static_cast<int64_t>(value) & llvm::maskTrailingOnes<uint64_t>(width);
}

template <typename Operator>
static double real(Operands x) {
  return Operator()(x.a, x.b);
}

template <typename Operator>
static double compare(Operands x) {
  return truth(Operator()(x.a, x.b));
}

template <typename Operator>
static double wrapping(Operands x) {
  uint64_t bits = Operator()(unsignedBits(x.a, x.width), unsignedBits(x.b, x.width));
  return static_cast<double>(llvm::SignExtend64(bits, x.width));
}

namespace {

struct ShiftRight {
  uint64_t operator()(uint64_t bits, uint64_t count) const {
    return count < 32 ? bits >> count : 0;
  }
};

} // namespace

// `arith` leaves these two undefined at the edges, where a `select` may discard what they give.

static double floorDivide(Operands x) {
  return x.b == 0 ? 0 : wrap(static_cast<int64_t>(std::floor(x.a / x.b)));
}

static double truncate(Operands x) {
  return std::isnan(x.a) ? 0 : static_cast<int32_t>(std::clamp<double>(x.a, INT32_MIN, INT32_MAX));
}

static double asUnsigned(Operands x) { return static_cast<double>(unsignedBits(x.a, x.width)); }

/// Doubles hold integers exactly, so one table serves `cmpf` and `cmpi`.
static Function comparison(StringRef predicate) {
  return StringSwitch<Function>(predicate)
      .Cases({"oeq", "eq"}, compare<std::equal_to<>>)
      .Cases({"une", "ne"}, compare<std::not_equal_to<>>)
      .Cases({"olt", "slt"}, compare<std::less<>>)
      .Cases({"ole", "sle"}, compare<std::less_equal<>>)
      .Cases({"ogt", "sgt"}, compare<std::greater<>>)
      .Cases({"oge", "sge"}, compare<std::greater_equal<>>)
      .Case("one", [](Operands x) { return truth(std::islessgreater(x.a, x.b)); });
}

static Function decode(Operation &op) {
  if (auto reals = dyn_cast<arith::CmpFOp>(op))
    return comparison(stringifyEnum(reals.getPredicate()));
  if (auto integers = dyn_cast<arith::CmpIOp>(op))
    return comparison(stringifyEnum(integers.getPredicate()));
  return StringSwitch<Function>(op.getName().stripDialect())
      .Case("addf", real<std::plus<>>)
      .Case("subf", real<std::minus<>>)
      .Case("mulf", real<std::multiplies<>>)
      .Case("divf", real<std::divides<>>)
      .Case("negf", [](Operands x) { return -x.a; })
      .Cases({"maximumf", "maxsi"}, [](Operands x) { return maximum(x.a, x.b); })
      .Cases({"minimumf", "minsi"}, [](Operands x) { return minimum(x.a, x.b); })
      .Case("clampf", [](Operands x) { return minimum(maximum(x.a, x.b), x.c); })
      .Case("addi", wrapping<std::plus<>>)
      .Case("subi", wrapping<std::minus<>>)
      .Case("muli", wrapping<std::multiplies<>>)
      .Case("andi", wrapping<std::bit_and<>>)
      .Case("ori", wrapping<std::bit_or<>>)
      .Case("xori", wrapping<std::bit_xor<>>)
      .Case("shrui", wrapping<ShiftRight>)
      .Case("floordivsi", floorDivide)
      .Case("select", [](Operands x) { return x.a != 0 ? x.b : x.c; })
      .Case("sitofp", [](Operands x) { return wrap(static_cast<int64_t>(x.a)); })
      .Cases({"uitofp", "extui"}, asUnsigned)
      .Case("fptosi", truncate)
      .Case("exp", [](Operands x) { return std::exp(x.a); })
      .Case("log", [](Operands x) { return std::log(x.a); })
      .Case("sqrt", [](Operands x) { return std::sqrt(x.a); })
      .Case("rsqrt", [](Operands x) { return 1 / std::sqrt(x.a); })
      .Case("sin", [](Operands x) { return std::sin(x.a); })
      .Case("cos", [](Operands x) { return std::cos(x.a); })
      .Case("tanh", [](Operands x) { return std::tanh(x.a); })
      .Case("erf", [](Operands x) { return std::erf(x.a); })
      .Case("powf", [](Operands x) { return std::pow(x.a, x.b); })
      .Case("absf", [](Operands x) { return std::abs(x.a); })
      .Case("floor", [](Operands x) { return std::floor(x.a); });
}

static bool isBool(Value scalar) { return scalar.getType().isInteger(1); }

ScalarProgram::ScalarProgram(MapOp map)
    : resultIsBool(map.getType().getElementType().isInteger(1)) {
  DenseMap<Value, size_t> slots;
  auto allocate = [&](Value scalar, double initial) {
    registers.push_back(initial);
    return slots[scalar] = registers.size() - 1;
  };
  for (Value argument : map.getBody()->getArguments()) {
    allocate(argument, 0);
    inputIsBool.push_back(isBool(argument));
  }
  for (Operation &op : map.getBody()->without_terminator()) {
    if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
      double element = toElement(constant.getValue());
      allocate(constant, isBool(constant) ? truth(element != 0) : element);
      continue;
    }
    std::array<size_t, 3> operands{};
    for (auto [slot, operand] : llvm::zip(operands, op.getOperands()))
      slot = slots.at(operand);
    instructions.push_back({decode(op), operands,
                            op.getOperand(0).getType().getIntOrFloatBitWidth(),
                            allocate(op.getResult(0), 0)});
  }
  result = slots.at(map.getBody()->getTerminator()->getOperand(0));
}

double ScalarProgram::run() {
  for (const Instruction &instruction : instructions) {
    auto [a, b, c] = instruction.operands;
    registers[instruction.result] =
        instruction.function({registers[a], registers[b], registers[c], instruction.width});
  }
  return resultIsBool ? std::abs(registers[result]) : registers[result];
}

} // namespace weft::interpreter
