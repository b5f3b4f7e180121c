#include "test/cuda/ptx/Registers.h"

#include <algorithm>
#include <map>

namespace weft::standin {

namespace {

/// A predicate takes eight, which keep the next slot aligned for vectors.
Slot wordsOf(int bits) { return bits == 1 ? 8 : bits == 64 ? 2 * kLanes : kLanes; }

/// For each label, the first and the last branch to it.
using Entries = std::map<size_t, std::pair<size_t, size_t>>;

Entries findEntries(const std::vector<Instruction> &code) {
  Entries entries;
  for (size_t index = 0; index < code.size(); ++index)
    if (code[index].flow == Flow::Branch)
      entries.try_emplace(code[index].immediate, index, index).first->second.second = index;
  return entries;
}

/// The end of a range of code that a lane can enter only by writing the value, and that holds all
/// its uses. Nothing if there is no such range, so that the value may be read before it is written.
std::optional<size_t> endOfLife(const Value &value, const Entries &entries) {
  if (!value.startsWritten || value.isSpecial)
    return std::nullopt;
  size_t last = value.last;
  for (auto label = entries.upper_bound(value.first);
       label != entries.end() && label->first <= last; ++label) {
    if (label->second.first < value.first)
      return std::nullopt;
    last = std::max(last, label->second.second);
  }
  return last;
}

void appendInitialWords(std::vector<uint32_t> &words, const Value &value) {
  uint64_t bits = value.constant.value_or(uint64_t{kPoison} << 32 | kPoison);
  if (value.bits == 1 && value.constant)
    bits = bits ? kAllLanes : 0;
  for (size_t word = 0; word < wordsOf(value.bits); ++word)
    words.push_back(value.bits == 64 && word % 2 ? bits >> 32 : bits);
}

} // namespace

void assignSlots(Kernel &kernel, const std::vector<Value> &values) {
  Entries entries = findEntries(kernel.code);
  std::vector<Slot> slots(values.size());
  std::vector<size_t> fixed;
  std::multimap<size_t, std::pair<size_t, size_t>> shortLived;
  auto giveOwnSlot = [&](size_t index) {
    slots[index] = kernel.registers.size();
    appendInitialWords(kernel.registers, values[index]);
  };
  for (size_t index = 0; const Value &value : values) {
    if (value.constant || value.isSpecial)
      fixed.push_back(index);
    else if (std::optional<size_t> end = endOfLife(value, entries))
      shortLived.insert({value.first, {index, *end}});
    else
      giveOwnSlot(index);
    ++index;
  }
  kernel.poisonedWords = kernel.registers.size();
  std::ranges::for_each(fixed, giveOwnSlot);

  // Only values of one size share a slot, so that a lane never overwrites another's.
  std::map<Slot, std::multimap<size_t, Slot>> busyUntil;
  for (auto [first, life] : shortLived) {
    auto [index, end] = life;
    auto &pool = busyUntil[wordsOf(values[index].bits)];
    if (!pool.empty() && pool.begin()->first < first)
      slots[index] = pool.extract(pool.begin()).mapped();
    else
      giveOwnSlot(index);
    pool.emplace(end, slots[index]);
  }

  for (Instruction &instruction : kernel.code) {
    instruction.guard = slots[instruction.guard];
    instruction.members = slots[instruction.members];
    for (Slot &operand : instruction.operands)
      operand = slots[operand];
  }
  for (Kernel::SpecialRegister &special : kernel.specials)
    special.slot = slots[special.slot];
}

} // namespace weft::standin
