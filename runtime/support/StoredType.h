#pragma once

// What a real becomes in memory. The compiler, the interpreter and `weft quantize` all follow this
// file, and docs/reference/formats.md describes it.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::runtime {

enum class StoredType : uint8_t {
  /// Four bytes: an f32, an i32 or a truth value.
  Word,
  Bf16,
  F16,
  /// Weights: a signed byte each, and a scale for the row.
  Int8,
  /// The same bytes, of which a run keeps only 16 levels: `nibble * step + base`.
  Int4,
  /// Activations: a signed byte each, and a scale for each block.
  Int8Blockwise
};

inline constexpr std::array kStoredTypeNames = {"f32",  "bf16", "f16",
                                                "int8", "int4", "int8_blockwise"};

inline const char *nameOf(StoredType type) {
  return kStoredTypeNames.at(static_cast<size_t>(type));
}
std::optional<StoredType> storedTypeNamed(std::string_view name);

inline bool isHalf(StoredType type) { return type == StoredType::Bf16 || type == StoredType::F16; }
inline bool isQuantized(StoredType type) { return type >= StoredType::Int8; }
/// What sizes and offsets count. A quantised tensor counts bytes.
inline size_t unitBytes(StoredType type) {
  if (isQuantized(type))
    return 1;
  return isHalf(type) ? 2 : 4;
}

/// Both round to the nearest, and to even on a tie. `type` is one of 16 bits.
uint16_t toHalf(StoredType type, float value);
float fromHalf(StoredType type, uint16_t bits);

/// One row of a quantised tensor: the elements that a matmul sums, as 32-bit words. They come in
/// blocks, the last of which is filled with zeros.
///
/// | Type | A block | After the last |
/// | --- | --- | --- |
/// | Int8 | 16 words of bytes | The scale |
/// | Int4 | The bytes step, base, step, base of its two runs, and 8 words of nibbles | The scale |
/// | Int8Blockwise | 48 words of bytes, the scale, and -128 times the sum of the bytes | |
///
/// A word of nibbles holds four elements in the low halves of its bytes, and the next four in the
/// high halves. No level of a run is outside a signed byte.
struct QuantizedRow {
  static constexpr int kBlock = 64, kRun = 32, kBytesInWord = 4;
  /// Whole panels of any width fill one. A matmul pays for each scale: with 64 it is 15% slower.
  static constexpr int kActivationBlock = 192;
  static constexpr int kQuads = kBlock / kBytesInWord;
  static constexpr int kActivationQuads = kActivationBlock / kBytesInWord;
  static constexpr int kLargestByte = 127, kLargestNibble = 15;
  /// A block of activations with no larger element takes the scale of this one.
  static constexpr float kLeastPeak = 1e-30F;

  StoredType type = StoredType::Int8;
  int64_t length = 0;

  int block() const { return type == StoredType::Int8Blockwise ? kActivationBlock : kBlock; }
  int64_t blocks() const { return (length + block() - 1) / block(); }
  int blockWords() const {
    if (type == StoredType::Int4)
      return 1 + kQuads / 2;
    return type == StoredType::Int8 ? kQuads : kActivationQuads + 2;
  }
  /// For weights.
  int64_t scaleWord() const { return blocks() * blockWords(); }
  int64_t words() const { return scaleWord() + (type == StoredType::Int8Blockwise ? 0 : 1); }
  int64_t bytes() const { return words() * kBytesInWord; }

  /// Of a row of weights, into `length` reals.
  void decode(const void *row, float *elements) const;
};

} // namespace weft::runtime
