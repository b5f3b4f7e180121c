#include "test/cuda/ptx/KernelBuilder.h"

#include "test/cuda/ptx/Fault.h"
#include "test/cuda/ptx/Lexer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <ranges>

namespace weft::standin {

constexpr uint64_t kMostParameterBytes = 4096, kMostLocalBytes = 512 << 10;

Slot KernelBuilder::allocate(const Value &value) {
  values.push_back(value);
  return values.size() - 1;
}

void KernelBuilder::endStatement(size_t firstInstruction) {
  // Its reads come before its writes.
  std::ranges::sort(mentions);
  for (auto [slot, isWrite] : std::exchange(mentions, {})) {
    Value &value = values[slot];
    if (value.first == SIZE_MAX) {
      value.first = firstInstruction;
      value.startsWritten = isWrite;
    }
    value.last = kernel.code.size() - 1;
  }
}

void KernelBuilder::declareRegister(std::string_view name, int bits) {
  if (!scopes.back().registers.emplace(name, Register{bits, allocate({.bits = bits})}).second)
    reject("`{}` is declared twice", name);
}

void KernelBuilder::declareRegisters(std::string_view prefix, uint64_t count, int bits) {
  if (!scopes.back().ranges.emplace(prefix, Range{count, bits}).second)
    reject("`{}` is declared twice", prefix);
}

void KernelBuilder::declareVariable(std::string_view name, Space space, uint64_t bytes,
                                    uint64_t alignment) {
  Variable variable{space, kernel.sharedBase, bytes};
  if (space != Space::Shared) {
    size_t &used = space == Space::Param ? kernel.parameterBytes : kernel.localBytes;
    uint64_t limit = space == Space::Param ? kMostParameterBytes : kMostLocalBytes;
    if (!std::has_single_bit(alignment) || alignment > limit)
      reject("nothing can be aligned to {} bytes", alignment);
    variable.address = (used + alignment - 1) / alignment * alignment;
    if (bytes > limit - variable.address)
      reject("`{}` does not fit in the {} bytes of its state space", name, limit);
    used = variable.address + bytes;
  }
  if (space == Space::Param)
    kernel.parameters.push_back({variable.address, bytes});
  if (!variables.emplace(name, variable).second)
    reject("`{}` is declared twice", name);
}

void KernelBuilder::declareLabel(std::string_view name) {
  if (!labels.emplace(name, kernel.code.size()).second)
    reject("`{}` is declared twice", name);
  append({.flow = Flow::Label, .guard = constant(1, 1)});
}

std::optional<KernelBuilder::Register> KernelBuilder::findSpecial(std::string_view name) {
  static const std::map<std::string_view, Special> kScalars = {
      {"%laneid", Special::Lane}, {"%dynamic_smem_size", Special::DynamicSharedBytes}};
  static const std::map<std::string_view, Special> kVectors = {{"%tid.", Special::Thread},
                                                               {"%ntid.", Special::BlockSize},
                                                               {"%ctaid.", Special::Block},
                                                               {"%nctaid.", Special::GridSize}};
  constexpr Value kSpecial = {.bits = 32, .isSpecial = true};
  if (auto scalar = kScalars.find(name); scalar != kScalars.end())
    kernel.specials.push_back({scalar->second, 0, allocate(kSpecial)});
  else if (auto vector = kVectors.find(name.substr(0, name.size() - 1));
           vector != kVectors.end() && name.back() >= 'x' && name.back() <= 'z')
    kernel.specials.push_back({vector->second, name.back() - 'x', allocate(kSpecial)});
  else
    return std::nullopt;
  return scopes.front().registers[name] = {32, kernel.specials.back().slot};
}

KernelBuilder::Register KernelBuilder::findRegister(std::string_view name) {
  size_t digits = name.find_last_not_of("0123456789") + 1;
  for (auto &scope : std::views::reverse(scopes)) {
    if (auto known = scope.registers.find(name); known != scope.registers.end())
      return known->second;
    // Those of a range get their slots when they are first used.
    auto range = scope.ranges.find(name.substr(0, digits));
    if (range != scope.ranges.end() && digits < name.size() &&
        parseDigits(name.substr(digits), 10) < range->second.count)
      return scope.registers[name] = {range->second.bits, allocate({.bits = range->second.bits})};
  }
  if (std::optional<Register> special = findSpecial(name))
    return *special;
  reject("unknown register `{}`", name);
}

const KernelBuilder::Variable *KernelBuilder::findVariable(std::string_view name) const {
  auto found = variables.find(name);
  return found == variables.end() ? nullptr : &found->second;
}

Slot KernelBuilder::constant(uint64_t value, int bits) {
  auto [entry, isNew] = constants.try_emplace({value, bits});
  if (isNew)
    entry->second = allocate({.bits = bits, .constant = value});
  return entry->second;
}

Slot KernelBuilder::temporary(int ordinal, int bits) {
  auto [entry, isNew] = temporaries.try_emplace({ordinal, bits});
  if (isNew)
    entry->second = allocate({.bits = bits});
  return entry->second;
}

void KernelBuilder::appendBranch(const Instruction &instruction, std::string_view label) {
  branches.emplace_back(kernel.code.size(), label);
  append(instruction);
}

/// LLVM often puts a loop's latch before its body, so the order of the text would let some lanes
/// run on alone for all their iterations.
void KernelBuilder::rankInstructions() {
  constexpr int kUnseen = -1, kOpen = -2;
  const std::vector<Instruction> &code = kernel.code;
  Slot always = constant(1, 1);
  kernel.ranks.assign(code.size(), kUnseen);
  int rank = static_cast<int>(code.size());
  std::vector<size_t> path;
  auto enter = [&](size_t index) {
    if (kernel.ranks[index] != kUnseen)
      return false;
    kernel.ranks[index] = kOpen;
    path.push_back(index);
    return true;
  };
  for (enter(0); !path.empty();) {
    size_t index = path.back();
    const Instruction &instruction = code[index];
    bool branches = instruction.flow == Flow::Branch;
    bool leaves = (branches || instruction.flow == Flow::Exit) && instruction.guard == always;
    if ((branches && enter(instruction.immediate)) || (!leaves && enter(index + 1)))
      continue;
    kernel.ranks[index] = --rank;
    path.pop_back();
  }
}

void KernelBuilder::finish(int line) {
  append({.flow = Flow::Exit, .guard = constant(1, 1), .line = line});
  for (auto [index, label] : branches) {
    auto target = labels.find(label);
    if (target == labels.end())
      reject("unknown label `{}`", label);
    kernel.code[index].immediate = static_cast<int64_t>(target->second);
  }
  rankInstructions();
  assignSlots(kernel, values);
}

} // namespace weft::standin
