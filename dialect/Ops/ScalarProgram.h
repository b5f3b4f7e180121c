#pragma once

#include "dialect/IR/WeftOps.h"

#include <array>
#include <vector>

namespace weft::interpreter {

/// The body of a `weft.map`, decoded once so that an element costs no look-ups.
class ScalarProgram {
public:
  explicit ScalarProgram(MapOp map);

  void setInput(size_t index, double element) {
    registers[index] = inputIsBool[index] ? -element : element;
  }
  double run();

  /// Integers are signed here, as `arith` reads them, so an i1 is 0 or -1.
  struct Operands {
    double a, b, c;
    /// The bits of the first operand.
    unsigned width;
  };
  using Function = double (*)(Operands);

private:
  struct Instruction {
    Function function;
    std::array<size_t, 3> operands;
    unsigned width;
    size_t result;
  };

  std::vector<double> registers;
  std::vector<Instruction> instructions;
  llvm::SmallVector<bool> inputIsBool;
  size_t result = 0;
  bool resultIsBool;
};

} // namespace weft::interpreter
