// `shfl` and `vote`. Neither orders memory.

#include "test/cuda/instructions/Decoder.h"
#include "test/cuda/machine/Warp.h"

namespace weft::standin {

namespace {

enum class Shuffle : uint8_t { Up, Down, Butterfly, Index };

template <Shuffle Mode>
void shuffle(Warp &warp, const Instruction &instruction, Mask lanes) {
  const auto &operands = instruction.operands;
  Lanes<uint32_t> values;
  Mask inRange = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    int operand = warp.get<int>(operands[3], lane) & 31, control = warp.get<int>(operands[4], lane);
    int segment = (control >> 8) & 31, first = lane & segment;
    int limit = first | (control & 31 & ~segment);
    int from = Mode == Shuffle::Up          ? lane - operand
               : Mode == Shuffle::Down      ? lane + operand
               : Mode == Shuffle::Butterfly ? lane ^ operand
                                            : first | (operand & ~segment);
    bool isInRange = Mode == Shuffle::Up ? from >= limit : from <= limit;
    from = isInRange ? from : lane;
    bool takesPart = has(lanes & warp.get<Mask>(instruction.members, lane), from);
    values[lane] = takesPart ? warp.get<uint32_t>(operands[2], from) : kPoison;
    inRange |= Mask{isInRange} << lane;
  }
  warp.set(operands[0], values, lanes);
  warp.setPredicate(operands[1], inRange, lanes);
}

void decodeShfl(Decoder &d) {
  d.expect({"sync", "b32"});
  std::string_view mode = d.expectAny({"up", "down", "bfly", "idx"});
  Instruction instruction = d.blank(mode == "up"     ? shuffle<Shuffle::Up>
                                    : mode == "down" ? shuffle<Shuffle::Down>
                                    : mode == "bfly" ? shuffle<Shuffle::Butterfly>
                                                     : shuffle<Shuffle::Index>,
                                    Flow::Collective);
  const Operand &result = d.operand();
  bool isPair = result.kind == Operand::Pair;
  instruction.operands = {d.destination(isPair ? result.elements[0] : result, 32),
                          isPair ? d.destination(result.elements[1], 1) : d.temporary(1),
                          d.source(d.operand(), 32), d.source(d.operand(), 32),
                          d.source(d.operand(), 32)};
  instruction.members = d.source(d.operand(), 32);
  d.emit(instruction);
}

void ballot(Warp &warp, const Instruction &instruction, Mask lanes) {
  Lanes<Mask> ballots;
  for (int lane = 0; lane < kLanes; ++lane)
    ballots[lane] =
        warp.registers[instruction.operands[1]] & lanes & warp.get<Mask>(instruction.members, lane);
  warp.set(instruction.operands[0], ballots, lanes);
}

/// The result where no member votes, where some do and where all do.
template <bool IfNone, bool IfSome, bool IfAll>
void vote(Warp &warp, const Instruction &instruction, Mask lanes) {
  Mask results = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    Mask members = lanes & warp.get<Mask>(instruction.members, lane);
    Mask votes = members & warp.registers[instruction.operands[1]];
    results |= Mask{votes == 0 ? IfNone : votes == members ? IfAll : IfSome} << lane;
  }
  warp.setPredicate(instruction.operands[0], results, lanes);
}

void decodeVote(Decoder &d) {
  std::string_view mode = d.expectAny({"ballot", "all", "any", "uni"});
  d.expect({"sync", mode == "ballot" ? "b32" : "pred"});
  Instruction instruction = d.blank(mode == "ballot" ? ballot
                                    : mode == "all"  ? vote<false, false, true>
                                    : mode == "any"  ? vote<false, true, true>
                                                     : vote<true, false, true>,
                                    Flow::Collective);
  instruction.operands = {d.destination(d.operand(), mode == "ballot" ? 32 : 1),
                          d.source(d.operand(), 1)};
  instruction.members = d.source(d.operand(), 32);
  d.emit(instruction);
}

void takeLeast(Warp &warp, const Instruction &instruction, Mask lanes) {
  Lanes<uint32_t> results;
  for (int lane = 0; lane < kLanes; ++lane) {
    int32_t least = INT32_MAX;
    for (int other = 0; other < kLanes; ++other)
      if (has(lanes & warp.get<Mask>(instruction.members, lane), other))
        least = std::min(least, warp.get<int32_t>(instruction.operands[1], other));
    results[lane] = least;
  }
  warp.set(instruction.operands[0], results, lanes);
}

void decodeRedux(Decoder &d) {
  d.expect({"sync", "min", "s32"});
  Instruction instruction = d.blank(takeLeast, Flow::Collective);
  instruction.operands = {d.destination(d.operand(), 32), d.source(d.operand(), 32)};
  instruction.members = d.source(d.operand(), 32);
  d.emit(instruction);
}

} // namespace

void addCollectives(InstructionSet &set) {
  set.anyType["redux"] = decodeRedux;
  set.anyType["shfl"] = decodeShfl;
  set.anyType["vote"] = decodeVote;
}

} // namespace weft::standin
