#pragma once

#include "test/cuda/ptx/Fault.h"
#include "test/cuda/ptx/KernelBuilder.h"

#include <span>

namespace weft::standin {

class Decoder;
using Decode = void (*)(Decoder &);

/// Each file of this folder adds its opcodes. Two may add the same one, for different types.
struct InstructionSet {
  std::map<std::string_view, Decode> anyType, integer, floating;
};
void addAsyncCopies(InstructionSet &set);
void addCollectives(InstructionSet &set);
void addComparisons(InstructionSet &set);
void addControl(InstructionSet &set);
void addConversions(InstructionSet &set);
void addFloats(InstructionSet &set);
void addIntegers(InstructionSet &set);
void addMoves(InstructionSet &set);
void addTensorCores(InstructionSet &set);

Decode findInstruction(const Statement &statement);

/// Turns one statement into instructions. The function for its opcode takes the modifiers that it
/// knows and then the operands, in order. Whatever it leaves is refused.
class Decoder {
public:
  Decoder(KernelBuilder &builder, Statement &statement);

  bool accept(std::string_view modifier);
  void expect(std::initializer_list<std::string_view> modifiers);
  /// The first of them that is there, or nothing.
  std::string_view acceptAny(std::initializer_list<std::string_view> modifiers);
  std::string_view expectAny(std::initializer_list<std::string_view> modifiers);
  Type type();
  Space space();

  bool hasOperand() const { return taken < statement.operands.size(); }
  const Operand &peek(size_t ahead = 0) const;
  const Operand &operand();
  /// The elements of a vector of that length. A single one needs no braces.
  std::span<const Operand> vector(size_t length);
  uint64_t integer();

  Slot source(const Operand &operand, int bits);
  Slot destination(const Operand &operand, int bits, bool isSigned = false);
  /// The slot of its base, in 64 bits. The offset is the operand's.
  Slot address(const Operand &operand);
  Slot temporary(int bits) { return builder.temporary(temporaries++, bits); }

  /// These add an instruction for one operand, before or after the statement's own.
  Slot before(Handler step, Slot from, int bits);
  Slot after(Handler step, Slot to, int bits);

  /// Has the statement's guard and line.
  Instruction blank(Handler execute = nullptr, Flow flow = Flow::Next) const;
  void emit(const Instruction &instruction) { builder.append(instruction); }
  void finish();

  KernelBuilder &builder;
  /// `ld`, `st` and `cvt` may have registers that are wider than their types.
  bool allowsWiderRegisters = false;
  /// `.ftz` and `.sat`, which apply to the operands of f32.
  bool flushesSubnormals = false, saturates = false;

private:
  KernelBuilder::Register registerOf(const Operand &operand, int bits);

  Statement &statement;
  Instruction guarded;
  size_t firstInstruction, taken = 0;
  int temporaries = 0;
  std::vector<Instruction> epilogue;
};

} // namespace weft::standin
