#pragma once

#include "test/cuda/instructions/Decoder.h"
#include "test/cuda/machine/Warp.h"

namespace weft::standin {

template <typename T>
constexpr Type kTypeOf = {std::is_same_v<T, bool>       ? Type::Predicate
                          : std::is_floating_point_v<T> ? Type::Float
                          : std::is_signed_v<T>         ? Type::Signed
                                                        : Type::Unsigned,
                          std::is_same_v<T, bool> ? 1 : 8 * static_cast<int>(sizeof(T))};

/// Arithmetic in f32 gives this NaN and no other.
constexpr uint32_t kCanonicalNan = 0x7FFFFFFF;

template <typename T>
Stored<T> toResult(T value) {
  if constexpr (std::is_same_v<T, float>)
    return __builtin_isnan(value) ? kCanonicalNan : toStored(value);
  else
    return toStored(value);
}

template <typename Function, typename Method = decltype(&Function::operator())>
struct Lanewise;

/// The function sees every lane, also those that are switched off, so that the loop vectorises.
template <typename Function, typename Result, typename... Arguments>
struct Lanewise<Function, Result (Function::*)(Arguments...) const> {
  static constexpr std::array<Type, 1 + sizeof...(Arguments)> kTypes = {kTypeOf<Result>,
                                                                        kTypeOf<Arguments>...};

  template <size_t... Index>
  static Result inLane(const Warp &warp, const Instruction &instruction, int lane,
                       std::index_sequence<Index...>) {
    return Function{}(warp.get<Arguments>(instruction.operands[1 + Index], lane)...);
  }

  static void execute(Warp &warp, const Instruction &instruction, Mask lanes) {
    constexpr std::index_sequence_for<Arguments...> kIndices;
    if constexpr (std::is_same_v<Result, bool>) {
      Mask results = 0;
#pragma clang loop unroll(disable)
      for (int lane = 0; lane < kLanes; ++lane)
        results |= Mask{inLane(warp, instruction, lane, kIndices)} << lane;
      warp.setPredicate(instruction.operands[0], results, lanes);
    } else {
      Lanes<Stored<Result>> results;
#pragma clang loop unroll(disable)
      for (int lane = 0; lane < kLanes; ++lane)
        results[lane] = toResult(inLane(warp, instruction, lane, kIndices));
      warp.set(instruction.operands[0], results, lanes);
    }
  }
};

template <typename Function>
Handler handlerOf(Function) {
  return Lanewise<Function>::execute;
}

Handler flushingSubnormals();

/// Takes a destination and sources of these types.
void emitLanewise(Decoder &decoder, Handler execute, std::span<const Type> types);

/// Decodes an instruction that gives each lane the result of a lambda without captures.
template <typename Function>
void lanewise(Decoder &decoder, Function function) {
  emitLanewise(decoder, handlerOf(function), Lanewise<Function>::kTypes);
}

/// Calls `visit` with a value of the first of `Types` that is like `type`. Unsigned ones stand for
/// all types of their size that are not listed before them.
template <typename... Types, typename Visit>
void withType(Type type, Visit visit) {
  auto isLike = [&](Type listed) {
    return listed.bits == type.bits && (listed.kind == type.kind || listed.kind == Type::Unsigned);
  };
  if (!((isLike(kTypeOf<Types>) && (visit(Types{}), true)) || ...))
    reject("unknown type for this instruction");
}

template <typename Visit>
void withBits(Type type, Visit visit) {
  withType<uint16_t, uint32_t, uint64_t>(type, visit);
}

template <typename Visit>
void withInteger(Type type, Visit visit) {
  withType<int16_t, int32_t, int64_t, uint16_t, uint32_t, uint64_t>(type, visit);
}

template <typename Visit>
void withFloat(Type type, Visit visit) {
  withType<float, double>(type, visit);
}

} // namespace weft::standin
