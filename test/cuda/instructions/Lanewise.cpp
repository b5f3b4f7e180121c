#include "test/cuda/instructions/Lanewise.h"

#include <cfloat>
#include <cmath>

namespace weft::standin {

Handler flushingSubnormals() {
  return handlerOf([](float a) { return std::abs(a) < FLT_MIN ? std::copysign(0.0F, a) : a; });
}

void emitLanewise(Decoder &decoder, Handler execute, std::span<const Type> types) {
  Handler flush = flushingSubnormals();
  Handler saturate = handlerOf([](float a) { return a > 0 ? std::min(a, 1.0F) : 0.0F; });
  Instruction instruction = decoder.blank(execute);
  for (size_t index = 0; index < types.size(); ++index) {
    auto [kind, bits] = types[index];
    bool isSingle = kind == Type::Float && bits == 32;
    Slot &slot = instruction.operands[index];
    slot = index == 0 ? decoder.destination(decoder.operand(), bits, kind == Type::Signed)
                      : decoder.source(decoder.operand(), bits);
    if (isSingle && decoder.flushesSubnormals)
      slot = index == 0 ? decoder.after(flush, slot, bits) : decoder.before(flush, slot, bits);
    if (isSingle && decoder.saturates && index == 0)
      slot = decoder.after(saturate, slot, bits);
  }
  decoder.emit(instruction);
}

} // namespace weft::standin
