#pragma once

#include <cstdint>
#include <initializer_list>

namespace weft::runtime {

/// What a stream of random numbers is for. Streams with different purposes are independent.
enum class Purpose : uint8_t { SeedKey, ExampleKey, Stage, TokenizerSample, SyntheticInput };

/// Folds `value` into `hash`, with the finaliser of SplitMix64.
constexpr uint64_t combineHash(uint64_t hash, uint64_t value) {
  uint64_t bits = hash + (value + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Draws that depend on nothing but the key, with any compiler and standard library.
class Random {
public:
  Random(uint64_t seed, Purpose purpose, std::initializer_list<int64_t> indices = {})
      : key(combineHash(combineHash(0, seed), static_cast<uint64_t>(purpose))) {
    for (int64_t index : indices)
      key = combineHash(key, index);
  }

  uint64_t bits() { return combineHash(key, counter++); }
  /// One of `0 .. count - 1`.
  int64_t below(int64_t count) {
    return static_cast<int64_t>(static_cast<__uint128_t>(bits()) * count >> 64);
  }
  /// At least 0 and less than 1.
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

private:
  uint64_t key, counter = 0;
};

} // namespace weft::runtime
