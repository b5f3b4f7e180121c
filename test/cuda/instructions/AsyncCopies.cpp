// `cp.async`. A copy lands as late as it may: when its thread waits for its group.

#include "test/cuda/instructions/Decoder.h"
#include "test/cuda/machine/Access.h"

#include <algorithm>

namespace weft::standin {

namespace {

enum CopyOperand : uint8_t { ToBase, FromBase, SourceBytes };

const std::byte *readSourceOf(Warp &warp, const AsyncCopy &copy) {
  if (copy.sourceBytes == 0)
    return nullptr;
  const std::byte *source = warp.block.global.span(copy.source, copy.sourceBytes).data();
  checkAlignment(copy.source, copy.bytes);
  Region &region = *warp.block.global.near(copy.source);
  RaceCheck races = warp.raceCheck(Space::Global);
  unsigned step = 1U << std::countr_zero(copy.sourceBytes);
  for (unsigned offset = 0; offset < copy.sourceBytes; offset += step)
    for (Shadow &shadow : region.shadowsOf(copy.source + offset, step))
      races.read(shadow, Mask{1} << warp.currentLane);
  return source;
}

void startCopies(Warp &warp, const Instruction &instruction, Mask lanes) {
  const auto &operands = instruction.operands;
  uint32_t bytes = instruction.count;
  Lanes<uint64_t> to = addressesOf(warp, operands[ToBase], instruction.immediate);
  Lanes<uint64_t> from = addressesOf(warp, operands[FromBase], instruction.sourceOffset);
  Lanes<std::byte *> places;
  locate<Access::Write>(warp, Space::Shared, to, bytes, lanes, places);
  for (int lane : LanesIn{lanes}) {
    warp.currentLane = lane;
    auto sourceBytes = warp.get<uint32_t>(operands[SourceBytes], lane);
    if (sourceBytes > bytes)
      stop(Fault::Kind::Undefined, "a source of {} bytes for a copy of {}", sourceBytes, bytes);
    const AsyncCopy &copy = warp.copies[lane].emplace_back(
        AsyncCopy{from[lane], static_cast<uint32_t>(to[lane]), warp.committedGroups[lane],
                  static_cast<uint8_t>(bytes), static_cast<uint8_t>(sourceBytes)});
    // The source may be read at any time from now until the copy lands.
    readSourceOf(warp, copy);
    for (Shadow &shadow : warp.block.shared.shadowsOf(copy.destination, bytes))
      shadow.writtenAt = Shadow::kInFlight;
  }
}

void commitGroup(Warp &warp, const Instruction &, Mask lanes) {
  for (int lane : LanesIn{lanes})
    ++warp.committedGroups[lane];
}

void waitForGroups(Warp &warp, const Instruction &instruction, Mask lanes) {
  Region &shared = warp.block.shared;
  RaceCheck races = warp.raceCheck(Space::Shared);
  for (int lane : LanesIn{lanes}) {
    warp.currentLane = lane;
    std::vector<AsyncCopy> &copies = warp.copies[lane];
    auto copy = copies.begin();
    for (; copy != copies.end() && warp.committedGroups[lane] - copy->group > instruction.immediate;
         ++copy) {
      std::byte *place = shared.at(copy->destination);
      std::fill(std::copy_n(readSourceOf(warp, *copy), copy->sourceBytes, place),
                place + copy->bytes, std::byte{0});
      for (Shadow &shadow : shared.shadowsOf(copy->destination, copy->bytes))
        races.noteWrite(shadow, lane);
    }
    copies.erase(copies.begin(), copy);
  }
}

void decodeCopy(Decoder &d) {
  bool bypassesL1 = d.expectAny({"ca", "cg"}) == "cg";
  d.expectAny({"shared", "shared::cta"});
  d.expect({"global"});
  d.acceptAny({"L2::64B", "L2::128B", "L2::256B"});
  Instruction instruction = d.blank(startCopies);
  instruction.immediate = d.peek().offset;
  instruction.operands[ToBase] = d.address(d.operand());
  instruction.sourceOffset = d.peek().offset;
  instruction.operands[FromBase] = d.address(d.operand());
  uint64_t bytes = d.integer();
  if (bytes != 16 && (bypassesL1 || (bytes != 4 && bytes != 8)))
    reject("this form cannot copy {} bytes", bytes);
  instruction.count = bytes;
  instruction.operands[SourceBytes] =
      d.hasOperand() ? d.source(d.operand(), 32) : d.builder.constant(bytes, 32);
  d.emit(instruction);
}

void decodeCp(Decoder &d) {
  d.expect({"async"});
  if (d.accept("commit_group")) {
    d.emit(d.blank(commitGroup));
  } else if (d.accept("wait_all")) {
    d.emit(d.blank(commitGroup));
    d.emit(d.blank(waitForGroups));
  } else if (d.accept("wait_group")) {
    Instruction instruction = d.blank(waitForGroups);
    instruction.immediate = static_cast<int64_t>(d.integer());
    d.emit(instruction);
  } else {
    decodeCopy(d);
  }
}

} // namespace

void addAsyncCopies(InstructionSet &set) { set.anyType["cp"] = decodeCp; }

} // namespace weft::standin
