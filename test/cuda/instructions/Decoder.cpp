#include "test/cuda/instructions/Decoder.h"

#include "test/cuda/instructions/Lanewise.h"
#include "test/cuda/ptx/Lexer.h"

#include <algorithm>

namespace weft::standin {

Decode findInstruction(const Statement &statement) {
  static const InstructionSet kSet = [] {
    InstructionSet set;
    for (auto add : {addAsyncCopies, addCollectives, addComparisons, addControl, addConversions,
                     addFloats, addIntegers, addMoves, addTensorCores})
      add(set);
    return set;
  }();
  bool isFloating = std::ranges::any_of(
      statement.modifiers, [](std::string_view name) { return name == "f32" || name == "f64"; });
  for (const auto *opcodes : {&kSet.anyType, isFloating ? &kSet.floating : &kSet.integer})
    if (auto found = opcodes->find(statement.opcode); found != opcodes->end())
      return found->second;
  reject("unknown instruction `{}`", statement.opcode);
}

Decoder::Decoder(KernelBuilder &builder, Statement &statement)
    : builder(builder), statement(statement),
      guarded{.guard = builder.constant(1, 1), .line = statement.line},
      firstInstruction(builder.instructions()) {
  if (statement.guard) {
    guarded.guard = registerOf(*statement.guard, 1).slot;
    builder.noteRead(guarded.guard);
    guarded.guardFlip = statement.guard->isNegated ? kAllLanes : 0;
  }
}

bool Decoder::accept(std::string_view modifier) {
  auto found = std::ranges::find(statement.modifiers, modifier);
  if (found == statement.modifiers.end())
    return false;
  statement.modifiers.erase(found);
  return true;
}

void Decoder::expect(std::initializer_list<std::string_view> modifiers) {
  for (std::string_view modifier : modifiers)
    expectAny({modifier});
}

std::string_view Decoder::acceptAny(std::initializer_list<std::string_view> modifiers) {
  for (std::string_view modifier : modifiers)
    if (accept(modifier))
      return modifier;
  return {};
}

std::string_view Decoder::expectAny(std::initializer_list<std::string_view> modifiers) {
  std::string_view found = acceptAny(modifiers);
  if (found.empty())
    reject("unknown form of `{}`: it lacks a modifier such as `.{}`", statement.opcode,
           *modifiers.begin());
  return found;
}

Type Decoder::type() {
  for (std::string_view modifier : statement.modifiers)
    if (std::optional<Type> type = Type::named(modifier)) {
      accept(modifier);
      return *type;
    }
  reject("unknown type for `{}`", statement.opcode);
}

Space Decoder::space() {
  if (accept("global"))
    return Space::Global;
  if (accept("shared") || accept("shared::cta"))
    return Space::Shared;
  if (accept("local"))
    return Space::Local;
  return accept("param") ? Space::Param : Space::Generic;
}

const Operand &Decoder::peek(size_t ahead) const {
  if (taken + ahead >= statement.operands.size())
    reject("too few operands");
  return statement.operands[taken + ahead];
}

const Operand &Decoder::operand() {
  const Operand &next = peek();
  ++taken;
  return next;
}

std::span<const Operand> Decoder::vector(size_t length) {
  const Operand &next = operand();
  std::span elements =
      next.kind == Operand::Vector ? std::span(next.elements) : std::span(&next, 1);
  if (elements.size() != length)
    reject("expected a vector of {}, not of {}", length, elements.size());
  return elements;
}

uint64_t Decoder::integer() {
  const Operand &next = operand();
  if (next.kind != Operand::Number || next.isNegated)
    reject("operand {} must be a constant count", taken);
  return parseInteger(next.text);
}

static uint64_t bitsOfNumber(const Operand &number, int bits) {
  std::string_view prefix = number.text.substr(0, 2);
  bool isSingle = prefix == "0f" || prefix == "0F", isDouble = prefix == "0d" || prefix == "0D";
  if (!isSingle && !isDouble)
    return number.isNegated ? -parseInteger(number.text) : parseInteger(number.text);
  if (bits != (isSingle ? 32 : 64) || number.isNegated)
    reject("`{}` is not a constant of {} bits", number.text, bits);
  return parseDigits(number.text.substr(2), 16);
}

KernelBuilder::Register Decoder::registerOf(const Operand &operand, int bits) {
  if (operand.kind != Operand::Name || (operand.isNegated && bits != 1))
    reject("expected a register");
  KernelBuilder::Register found = builder.findRegister(operand.text);
  if (found.bits != bits && !(allowsWiderRegisters && found.bits > bits && bits != 1))
    reject("`{}` has {} bits, and the instruction needs {}", operand.text, found.bits, bits);
  return found;
}

Slot Decoder::source(const Operand &operand, int bits) {
  if (operand.kind == Operand::Number)
    return builder.constant(bitsOfNumber(operand, bits), bits);
  if (const KernelBuilder::Variable *variable = builder.findVariable(operand.text))
    return builder.constant(variable->address, bits);
  auto [width, slot] = registerOf(operand, bits);
  builder.noteRead(slot);
  if (operand.isNegated)
    return before(handlerOf([](bool a) { return !a; }), slot, 1);
  if (width == 64 && bits < 64)
    return before(handlerOf([](uint64_t a) { return static_cast<uint32_t>(a); }), slot, 32);
  return slot;
}

Slot Decoder::destination(const Operand &operand, int bits, bool isSigned) {
  if (operand.text == "_")
    return temporary(bits);
  auto [width, slot] = registerOf(operand, bits);
  if (statement.guard)
    builder.noteRead(slot);
  builder.noteWrite(slot);
  if (width < 64 || bits == 64)
    return slot;
  return after(isSigned ? handlerOf([](int32_t a) { return int64_t{a}; })
                        : handlerOf([](uint32_t a) { return uint64_t{a}; }),
               slot, 32);
}

Slot Decoder::address(const Operand &operand) {
  if (operand.kind != Operand::Address)
    reject("expected an address");
  const Operand &base = operand.elements.front();
  if (base.kind == Operand::Number || builder.findVariable(base.text) ||
      builder.findRegister(base.text).bits == 64)
    return source(base, 64);
  return before(handlerOf([](uint32_t a) { return uint64_t{a}; }), source(base, 32), 64);
}

Slot Decoder::before(Handler step, Slot from, int bits) {
  Instruction instruction = blank(step);
  instruction.operands = {temporary(bits), from};
  emit(instruction);
  return instruction.operands[0];
}

Slot Decoder::after(Handler step, Slot to, int bits) {
  Instruction instruction = blank(step);
  instruction.operands = {to, temporary(bits)};
  epilogue.insert(epilogue.begin(), instruction);
  return instruction.operands[1];
}

Instruction Decoder::blank(Handler execute, Flow flow) const {
  Instruction instruction = guarded;
  instruction.execute = execute;
  instruction.flow = flow;
  return instruction;
}

void Decoder::finish() {
  if (!statement.modifiers.empty())
    reject("unknown modifier `.{}`", statement.modifiers.front());
  if (hasOperand())
    reject("too many operands");
  for (const Instruction &instruction : epilogue)
    emit(instruction);
  builder.endStatement(firstInstruction);
}

} // namespace weft::standin
