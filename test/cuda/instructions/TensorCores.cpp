// `mma` and `ldmatrix`. Both see a warp as eight groups of four lanes: a register holds an 8 by 4
// matrix of words, with a row in each group.

#include "test/cuda/instructions/Lanewise.h"
#include "test/cuda/instructions/Roundings.h"
#include "test/cuda/machine/Access.h"

namespace weft::standin {

namespace {

void requireWholeWarp(Mask lanes) {
  if (lanes != kAllLanes)
    stop(Fault::Kind::Undefined, "a divergent warp instruction: the warp has only {} threads",
         std::popcount(lanes));
}

/// One of the two bf16 in a word, or its one tf32.
template <int PerWord>
float factorIn(uint32_t word, int index) {
  return PerWord == 2 ? fromBf16(word >> 16 * index) : std::bit_cast<float>(word & kTf32Bits);
}

/// D = A B + C, where A has 16 rows of eight words and B has 8 columns of as many.
template <int PerWord>
void multiplyMatrices(Warp &warp, const Instruction &instruction, Mask lanes) {
  requireWholeWarp(lanes);
  ++warp.block.counts.tensorCore;
  const Slot *d = instruction.operands.data(), *a = d + 4, *b = a + 4, *c = b + 2;
  std::array<Lanes<float>, 4> sums;
  for (int part = 0; part < 4; ++part)
    for (int lane = 0; lane < kLanes; ++lane)
      sums[part][lane] = warp.get<float>(c[part], lane);
  for (int word = 0; word < 8; ++word) {
    // For each lane, the word of its two rows of A and that of its two columns of B.
    std::array<Lanes<uint32_t>, 2> rows, columns;
    for (int side = 0; side < 2; ++side)
#pragma clang loop unroll(full)
      for (int lane = 0; lane < kLanes; ++lane) {
        rows[side][lane] = warp.get<uint32_t>(a[word / 4 * 2 + side], lane / 4 * 4 + word % 4);
        columns[side][lane] = warp.get<uint32_t>(b[word / 4], (lane % 4 * 2 + side) * 4 + word % 4);
      }
    for (int index = 0; index < PerWord; ++index)
      for (int part = 0; part < 4; ++part)
        for (int lane = 0; lane < kLanes; ++lane)
          sums[part][lane] =
              std::fma(factorIn<PerWord>(rows[part / 2][lane], index),
                       factorIn<PerWord>(columns[part % 2][lane], index), sums[part][lane]);
  }
  for (int part = 0; part < 4; ++part) {
    Lanes<uint32_t> results;
    for (int lane = 0; lane < kLanes; ++lane)
      results[lane] = toResult(sums[part][lane]);
    warp.set(d[part], results, lanes);
  }
}

Instruction startForWholeWarp(Decoder &d, Handler execute) {
  d.expect({"sync", "aligned"});
  Instruction instruction = d.blank(execute, Flow::Collective);
  instruction.members = d.builder.constant(kAllLanes, 32);
  return instruction;
}

void decodeMma(Decoder &d) {
  std::string_view factor = d.expectAny({"bf16", "tf32"});
  bool isBf16 = factor == "bf16";
  d.expect({isBf16 ? "m16n8k16" : "m16n8k8", "row", "col", "f32", factor, "f32"});
  Instruction instruction =
      startForWholeWarp(d, isBf16 ? multiplyMatrices<2> : multiplyMatrices<1>);
  size_t index = 0;
  for (const Operand &element : d.vector(4))
    instruction.operands[index++] = d.destination(element, 32);
  for (size_t length : {4, 2, 4})
    for (const Operand &element : d.vector(length))
      instruction.operands[index++] = d.source(element, 32);
  d.emit(instruction);
}

/// After the four destinations.
constexpr size_t kRowAddress = 4;

/// Eight lanes give the addresses of each matrix's rows, of eight 16-bit elements.
template <bool Transposes>
void loadMatrices(Warp &warp, const Instruction &instruction, Mask lanes) {
  requireWholeWarp(lanes);
  size_t matrices = instruction.count;
  Lanes<std::byte *> rows;
  locate<Access::WarpRead>(
      warp, Space::Shared,
      addressesOf(warp, instruction.operands[kRowAddress], instruction.immediate), 16,
      kAllLanes >> (kLanes - 8 * matrices), rows);
  for (size_t matrix = 0; matrix < matrices; ++matrix) {
    std::array<std::array<uint16_t, 8>, 8> elements;
    for (size_t row = 0; row < 8; ++row)
      std::memcpy(&elements[row], rows[8 * matrix + row], sizeof(elements[row]));
    auto at = [&](int row, int column) -> uint32_t {
      return Transposes ? elements[column][row] : elements[row][column];
    };
    Lanes<uint32_t> words;
    for (int lane = 0; lane < kLanes; ++lane)
      words[lane] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
    warp.set(instruction.operands[matrix], words, lanes);
  }
}

void decodeLdmatrix(Decoder &d) {
  d.expect({"m8n8", "b16"});
  d.expectAny({"shared", "shared::cta"});
  Instruction instruction =
      startForWholeWarp(d, d.accept("trans") ? loadMatrices<true> : loadMatrices<false>);
  instruction.count = d.expectAny({"x1", "x2", "x4"})[1] - '0';
  for (size_t index = 0; const Operand &element : d.vector(instruction.count))
    instruction.operands[index++] = d.destination(element, 32);
  instruction.immediate = d.peek().offset;
  instruction.operands[kRowAddress] = d.address(d.operand());
  d.emit(instruction);
}

} // namespace

void addTensorCores(InstructionSet &set) {
  set.anyType["mma"] = decodeMma;
  set.anyType["ldmatrix"] = decodeLdmatrix;
}

} // namespace weft::standin
