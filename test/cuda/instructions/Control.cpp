// Branches, exits and barriers.

#include "test/cuda/instructions/Decoder.h"
#include "test/cuda/machine/Warp.h"

namespace weft::standin {

namespace {

void synchroniseWarp(Warp &warp, const Instruction &instruction, Mask lanes) {
  while (lanes) {
    Mask members = warp.get<Mask>(instruction.members, std::countr_zero(lanes)) & lanes;
    warp.block.global.clock.synchronise(warp.order, members);
    lanes &= ~members;
  }
}

void giveCount(Warp &warp, const Instruction &instruction, Mask lanes) {
  Lanes<uint32_t> counts;
  counts.fill(warp.block.votes);
  warp.set(instruction.operands[0], counts, lanes);
}

template <bool NeedsAll>
void giveVerdict(Warp &warp, const Instruction &instruction, Mask lanes) {
  bool holds = warp.block.votes >= (NeedsAll ? volumeOf(warp.block.launch.block) : 1);
  warp.setPredicate(instruction.operands[0], holds ? kAllLanes : 0, lanes);
}

void decodeBlockBarrier(Decoder &d) {
  d.accept("cta");
  Instruction instruction = d.blank(nullptr, Flow::Barrier);
  bool reduces = d.expectAny({"sync", "red"}) == "red";
  if (reduces) {
    std::string_view how = d.expectAny({"popc", "and", "or"});
    d.expect({how == "popc" ? "u32" : "pred"});
    instruction.execute = how == "popc"  ? giveCount
                          : how == "and" ? giveVerdict<true>
                                         : giveVerdict<false>;
    instruction.operands[0] = d.destination(d.operand(), how == "popc" ? 32 : 1);
  }
  if (d.integer() >= 16)
    reject("a block has 16 barriers");
  instruction.members = reduces ? d.source(d.operand(), 1) : d.builder.constant(0, 1);
  d.emit(instruction);
}

void decodeBar(Decoder &d) {
  if (!d.accept("warp")) {
    decodeBlockBarrier(d);
    return;
  }
  d.expect({"sync"});
  Instruction instruction = d.blank(synchroniseWarp, Flow::Collective);
  instruction.members = d.source(d.operand(), 32);
  d.emit(instruction);
}

} // namespace

void addControl(InstructionSet &set) {
  set.anyType["bra"] = [](Decoder &d) {
    d.accept("uni");
    d.builder.appendBranch(d.blank(nullptr, Flow::Branch), d.operand().text);
  };
  set.anyType["ret"] =
      set.anyType["exit"] = [](Decoder &d) { d.emit(d.blank(nullptr, Flow::Exit)); };
  set.anyType["trap"] = [](Decoder &d) {
    d.emit(d.blank([](Warp &warp, const Instruction &, Mask lanes) {
      warp.currentLane = std::countr_zero(lanes);
      stop(Fault::Kind::Undefined, "the kernel traps");
    }));
  };
  set.anyType["bar"] = decodeBar;
  set.anyType["barrier"] = [](Decoder &d) {
    d.accept("aligned");
    decodeBlockBarrier(d);
  };
}

} // namespace weft::standin
