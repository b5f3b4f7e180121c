#include "test/cuda/instructions/Lanewise.h"
#include "test/cuda/instructions/Roundings.h"

namespace weft::standin {

namespace {

template <typename Visit>
void withAnyInteger(Type type, Visit visit) {
  withType<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(type, visit);
}

template <typename T>
Handler roundingToIntegral(std::string_view how) {
  if (how == "rni")
    return handlerOf([](T a) { return std::nearbyint(a); });
  if (how == "rzi")
    return handlerOf([](T a) { return std::trunc(a); });
  if (how == "rmi")
    return handlerOf([](T a) { return std::floor(a); });
  return handlerOf([](T a) { return std::ceil(a); });
}

template <typename To, typename From>
To saturated(From integral) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(integral))
    return sizeof(To) == 8 || sizeof(From) == 8 ? uint64_t{1} << (8 * sizeof(To) - 1) : 0;
  if (integral <= static_cast<From>(Limits::min()))
    return Limits::min();
  return integral >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(integral);
}

template <typename From>
void convertToInteger(Decoder &d, Type to) {
  constexpr int kBits = kTypeOf<From>.bits;
  Instruction instruction = d.blank();
  withAnyInteger(to, [&]<typename To>(To) {
    instruction.execute = handlerOf([](From a) { return saturated<To>(a); });
  });
  Slot destination = d.destination(d.operand(), to.bits, to.kind == Type::Signed);
  Slot source = d.source(d.operand(), kBits);
  if (d.flushesSubnormals && kBits == 32)
    source = d.before(flushingSubnormals(), source, kBits);
  Handler round = roundingToIntegral<From>(d.expectAny({"rni", "rzi", "rmi", "rpi"}));
  instruction.operands = {destination, d.before(round, source, kBits)};
  d.emit(instruction);
}

template <typename To, typename From>
void convertToFloat(Decoder &d) {
  d.saturates = d.accept("sat");
  if constexpr (std::is_same_v<To, From>) {
    if (std::string_view how = d.acceptAny({"rni", "rzi", "rmi", "rpi"}); !how.empty()) {
      emitLanewise(d, roundingToIntegral<To>(how), std::array{kTypeOf<To>, kTypeOf<To>});
      return;
    }
  } else if constexpr (std::is_integral_v<From> || sizeof(To) < sizeof(From)) {
    d.expect({"rn"});
  }
  lanewise(d, [](From a) { return static_cast<To>(a); });
}

void convertBf16(Decoder &d) {
  d.expect({"f32"});
  // Only the direction that loses bits names a rounding.
  if (d.accept("rn"))
    lanewise(d, [](float a) { return toBf16(a); });
  else
    lanewise(d, [](uint16_t a) { return toStored(fromBf16(a)); });
}

void convertF16(Decoder &d) {
  d.expect({"f32"});
  if (d.accept("rn"))
    lanewise(d, [](float a) { return std::bit_cast<uint16_t>(static_cast<_Float16>(a)); });
  else
    lanewise(d, [](uint16_t a) { return static_cast<float>(std::bit_cast<_Float16>(a)); });
}

void convertBetween(Decoder &d, Type to, Type from) {
  d.allowsWiderRegisters = true;
  d.flushesSubnormals = d.accept("ftz");
  if (to.kind == Type::Float && from.kind == Type::Float)
    withFloat(to, [&]<typename To>(To) {
      withFloat(from, [&]<typename From>(From) { convertToFloat<To, From>(d); });
    });
  else if (to.kind == Type::Float)
    withFloat(to, [&]<typename To>(To) {
      withAnyInteger(from, [&]<typename From>(From) { convertToFloat<To, From>(d); });
    });
  else if (from.kind == Type::Float)
    withFloat(from, [&]<typename From>(From) { convertToInteger<From>(d, to); });
  else
    withAnyInteger(to, [&]<typename To>(To) {
      withAnyInteger(from, [&]<typename From>(From) {
        lanewise(d, [](From a) { return static_cast<To>(a); });
      });
    });
}

void decodeCvt(Decoder &d) {
  if (d.accept("bf16x2")) {
    d.expect({"rn", "f32"});
    lanewise(d, [](float high, float low) { return uint32_t{toBf16(high)} << 16 | toBf16(low); });
  } else if (d.accept("bf16")) {
    convertBf16(d);
  } else if (d.accept("f16")) {
    convertF16(d);
  } else if (d.accept("tf32")) {
    d.expect({"rna", "f32"});
    lanewise(d, [](float a) { return toTf32(a); });
  } else {
    Type to = d.type();
    convertBetween(d, to, d.type());
  }
}

template <uint64_t Window>
void convertAddress(Decoder &d) {
  if (d.accept("to"))
    lanewise(d, [](uint64_t generic) { return generic - Window; });
  else
    lanewise(d, [](uint64_t own) { return own + Window; });
}

void decodeCvta(Decoder &d) {
  d.expect({"u64"});
  Space space = d.space();
  if (space == Space::Global)
    convertAddress<0>(d);
  else if (space == Space::Shared)
    convertAddress<GlobalMemory::kSharedWindow>(d);
  else if (space == Space::Local)
    convertAddress<GlobalMemory::kLocalWindow>(d);
  else
    reject("unknown state space for `cvta`");
}

} // namespace

void addConversions(InstructionSet &set) {
  set.anyType["cvt"] = decodeCvt;
  set.anyType["cvta"] = decodeCvta;
}

} // namespace weft::standin
