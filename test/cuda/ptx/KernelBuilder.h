#pragma once

#include "test/cuda/ptx/Registers.h"
#include "test/cuda/ptx/Statement.h"

#include <map>
#include <unordered_map>

namespace weft::standin {

/// Gives a kernel's names their slots, addresses and places in the code.
class KernelBuilder {
public:
  struct Register {
    int bits;
    Slot slot;
  };
  struct Variable {
    Space space;
    uint64_t address, bytes;
  };

  explicit KernelBuilder(Kernel &kernel) : kernel(kernel), scopes(1) {}

  void openScope() { scopes.emplace_back(); }
  void closeScope() { scopes.pop_back(); }

  void declareRegister(std::string_view name, int bits);
  /// `%r<count>`
  void declareRegisters(std::string_view prefix, uint64_t count, int bits);
  void declareVariable(std::string_view name, Space space, uint64_t bytes, uint64_t alignment);
  void declareLabel(std::string_view name);

  Register findRegister(std::string_view name);
  /// For the statement that is being decoded. A guarded write also reads.
  void noteRead(Slot slot) { mentions.emplace_back(slot, false); }
  void noteWrite(Slot slot) { mentions.emplace_back(slot, true); }
  void endStatement(size_t firstInstruction);
  size_t instructions() const { return kernel.code.size(); }
  const Variable *findVariable(std::string_view name) const;
  Slot constant(uint64_t value, int bits);
  /// One of the registers that hold values between the steps of a single statement.
  Slot temporary(int ordinal, int bits);

  void append(const Instruction &instruction) { kernel.code.push_back(instruction); }
  void appendBranch(const Instruction &instruction, std::string_view label);
  void finish(int line);

private:
  struct Range {
    uint64_t count;
    int bits;
  };
  struct Scope {
    std::unordered_map<std::string_view, Register> registers;
    std::map<std::string_view, Range> ranges;
  };

  Slot allocate(const Value &value);
  std::optional<Register> findSpecial(std::string_view name);
  void rankInstructions();

  Kernel &kernel;
  std::vector<Scope> scopes;
  std::vector<Value> values;
  std::vector<std::pair<Slot, bool>> mentions;
  std::map<std::string_view, Variable> variables;
  std::map<std::string_view, size_t> labels;
  std::vector<std::pair<size_t, std::string_view>> branches;
  std::map<std::pair<uint64_t, int>, Slot> constants, temporaries;
};

} // namespace weft::standin
