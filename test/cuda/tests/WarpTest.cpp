// The expected values follow the formulas of the PTX ISA.

#include "test/cuda/tests/Gpu.h"

#include <numeric>

namespace weft::standin {
namespace {

using Warps = Gpu;

Words counting(size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

TEST_F(Warps, ShufflesStayWithinTheirSegments) {
  auto expectSources = [&](const std::string &mode, int operand, int control, auto sourceOf) {
    Words found = run("shfl.sync." + mode + ".b32 %r0|%p0, %t, " + std::to_string(operand) + "," +
                          std::to_string(control) +
                          ", -1; @!%p0 add.s32 %r0, %r0, 100; st.global.b32 [%mine], %r0;",
                      Words(32));
    for (int lane = 0; lane < 32; ++lane)
      EXPECT_EQ(found[lane], sourceOf(lane)) << mode << " in lane " << lane;
  };
  // Segments of eight lanes. Out of range, a lane keeps its own value, and here adds 100.
  expectSources("up", 3, 0x1800, [](int lane) { return lane % 8 >= 3 ? lane - 3 : lane + 100; });
  expectSources("down", 3, 0x181F, [](int lane) { return lane % 8 < 5 ? lane + 3 : lane + 100; });
  expectSources("idx", 10, 0x181F, [](int lane) { return lane / 8 * 8 + 2; });
  expectSources("bfly", 8, 0x181F, [](int lane) { return lane & 8 ? lane ^ 8 : lane + 100; });
  expectSources("bfly", 17, 31, [](int lane) { return lane ^ 17; });
}

TEST_F(Warps, VotesCountOnlyTheNamedLanes) {
  // The halves of the warp vote apart, and lanes below 20 say yes.
  auto halves = [&](const std::string &vote) {
    Words found = run("setp.lt.u32 %p0, %t, 16; selp.b32 %r1, 0xFFFF, 0xFFFF0000, %p0;"
                      "setp.lt.u32 %p1, %t, 20;" +
                      vote + "st.global.b32 [%mine], %r0;");
    return Words{found[0], found[31]};
  };
  std::string asWord = "selp.b32 %r0, 1, 0, %p2;";
  EXPECT_EQ(halves("vote.sync.ballot.b32 %r0, %p1, %r1;"), (Words{0xFFFF, 0xF0000}));
  EXPECT_EQ(halves("vote.sync.all.pred %p2, %p1, %r1;" + asWord), (Words{1, 0}));
  EXPECT_EQ(halves("vote.sync.any.pred %p2, !%p1, %r1;" + asWord), (Words{0, 1}));
  EXPECT_EQ(halves("vote.sync.uni.pred %p2, !%p1, %r1;" + asWord), (Words{1, 0}));
  EXPECT_EQ(halves("sub.s32 %r2, 20, %t; redux.sync.min.s32 %r0, %r2, %r1; neg.s32 %r0, %r0;"),
            (Words{0xFFFFFFFB, 11}));
}

TEST_F(Warps, ABarrierReducesOverTheBlock) {
  EXPECT_EQ(run(R"(setp.lt.u32 %p0, %t, 37; bar.red.popc.u32 %r0, 0, %p0;
                   bar.red.or.pred %p1, 0, !%p0; @%p1 add.s32 %r0, %r0, 100;
                   bar.red.and.pred %p1, 0, %p0; @%p1 add.s32 %r0, %r0, 1000;
                   st.global.b32 [%mine], %r0;)",
                Words(70), {.threads = 70}),
            Words(70, 137));
}

/// Each thread has four words of A, two of B, two unused and four of C, which D replaces.
std::string multiplying(const std::string &form) {
  return R"(mad.wide.u32 %d0, %t, 48, %all; ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%d0];
    ld.global.v2.b32 {%r4, %r5}, [%d0+16]; ld.global.v4.b32 {%r6, %r7, %r8, %r9}, [%d0+32];
    // begin inline asm
    mma.sync.aligned.)" +
         form + R"( {%r6, %r7, %r8, %r9}, {%r0, %r1, %r2, %r3}, {%r4, %r5}, {%r6, %r7, %r8, %r9};
    // end inline asm
    st.global.v4.b32 [%d0+32], {%r6, %r7, %r8, %r9};)";
}

float inA(int row, int column) { return static_cast<float>((row * 37 + column * column * 5) % 61); }
float inB(int row, int column) {
  return static_cast<float>((row * row * 3 + column * 11) % 53 - 9);
}

/// Adds the fragments of C to those of A and B, and returns what `multiplying` should leave.
Words addSums(Words &words, int depth) {
  Words expected = words;
  for (int lane = 0; lane < 32; ++lane)
    for (int i = 0; i < 4; ++i) {
      int row = lane / 4 + (i < 2 ? 0 : 8), column = lane % 4 * 2 + (i & 1);
      auto sum = static_cast<float>(row * 8 + column);
      words[12 * lane + 8 + i] = bitsOf(sum);
      for (int k = 0; k < depth; ++k)
        sum += inA(row, k) * inB(k, column);
      expected[12 * lane + 8 + i] = bitsOf(sum);
    }
  return expected;
}

TEST_F(Warps, MmaInBf16HasTheDocumentedFragments) {
  Words words(size_t{12} * 32);
  for (int lane = 0; lane < 32; ++lane) {
    int group = lane >> 2, inGroup = lane % 4;
    for (int i = 0; i < 8; ++i) {
      int row = i < 2 || (i >= 4 && i < 6) ? group : group + 8;
      int column = inGroup * 2 + (i & 1) + (i < 4 ? 0 : 8);
      words[12 * lane + i / 2] |= bitsOf(inA(row, column)) >> (i % 2 ? 0 : 16);
    }
    for (int i = 0; i < 4; ++i)
      words[12 * lane + 4 + i / 2] |=
          bitsOf(inB(inGroup * 2 + (i & 1) + (i < 2 ? 0 : 8), group)) >> (i % 2 ? 0 : 16);
  }
  Words expected = addSums(words, 16);
  int before = report()["tensor_core_instructions"];
  EXPECT_EQ(run(multiplying("m16n8k16.row.col.f32.bf16.bf16.f32"), words), expected);
  EXPECT_EQ(report()["tensor_core_instructions"], before + 1);
}

TEST_F(Warps, MmaInTf32HasTheDocumentedFragmentsAndIgnoresLowBits) {
  Words words(size_t{12} * 32);
  for (int lane = 0; lane < 32; ++lane) {
    int group = lane >> 2, inGroup = lane % 4;
    for (int i = 0; i < 4; ++i)
      words[12 * lane + i] =
          bitsOf(inA(i % 2 ? group + 8 : group, i < 2 ? inGroup : inGroup + 4)) | 0x1FFF;
    for (int i = 0; i < 2; ++i)
      words[12 * lane + 4 + i] = bitsOf(inB(inGroup + 4 * i, group)) | 0x1FFF;
  }
  Words expected = addSums(words, 8);
  EXPECT_EQ(run(multiplying("m16n8k8.row.col.f32.tf32.tf32.f32"), words), expected);
}

TEST_F(Warps, LdmatrixGivesEachGroupOfFourARowOrAColumn) {
  // Element `e` of shared memory is `e`, and lane `l` gives the address of row `31 - l`.
  Words elements(128);
  for (uint32_t word = 0; word < 128; ++word)
    elements[word] = 2 * word | (2 * word + 1) << 16;
  auto load = [&](const std::string &form) {
    return run(R"(mad.wide.u32 %d0, %t, 16, %all; ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%d0];
      mad.lo.s32 %r4, %t, 16, %s; st.shared.v4.b32 [%r4], {%r0, %r1, %r2, %r3}; bar.warp.sync -1;
      mad.lo.s32 %r4, %t, -16, %s; ldmatrix.sync.aligned.m8n8.)" +
                   form + ", [%r4+496]; st.global.v4.b32 [%d0], {%r0, %r1, %r2, %r3};",
               elements);
  };
  Words plain = load("x4.shared.b16 {%r0, %r1, %r2, %r3}"), one = load("x1.shared.b16 {%r0}");
  Words transposed = load("x2.trans.shared.b16 {%r0, %r1}");
  for (int lane = 0; lane < 32; ++lane)
    for (int matrix = 0; matrix < 4; ++matrix) {
      auto at = [&](int row, int column) { return (31 - 8 * matrix - row) * 8 + column; };
      int group = lane / 4, pair = lane % 4 * 2, word = 4 * lane + matrix;
      EXPECT_EQ(plain[word], at(group, pair) | at(group, pair + 1) << 16);
      EXPECT_EQ(one[word], matrix < 1 ? plain[word] : elements[word]);
      EXPECT_EQ(transposed[word],
                matrix < 2 ? at(pair, group) | at(pair + 1, group) << 16 : elements[word]);
    }
}

TEST_F(Warps, AsynchronousCopiesLandByGroupsAndFillWithZeros) {
  EXPECT_EQ(run(R"(cp.async.cg.shared.global [%s], [%all+16], 16, 6; cp.async.commit_group;
                   cp.async.ca.shared.global [%s+16], [%all+8], 8; cp.async.commit_group;
                   cp.async.ca.shared.global [%s+24], [0], 4, 0;
                   cp.async.ca.shared.global [%s+28], [%all+4], 4;
                   cp.async.wait_group 1; ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [%s];
                   cp.async.wait_all; ld.shared.v4.b32 {%r4, %r5, %r6, %r7}, [%s+16];
                   st.global.v4.b32 [%all], {%r0, %r1, %r2, %r3};
                   st.global.v4.b32 [%all+16], {%r4, %r5, %r6, %r7};)",
                {0, 1, 2, 3, 4, 0x10005, 6, 7}, {.threads = 1}),
            (Words{4, 5, 0, 0, 2, 3, 0, 1}));
}

TEST_F(Warps, ThreadsAndBlocksHaveThreeAxes) {
  ASSERT_EQ(load(moduleWith(R"(mov.u32 %r0, %ctaid.z; mad.lo.s32 %r0, %r0, %nctaid.y, %ctaid.y;
    mad.lo.s32 %r0, %r0, %ntid.z, %tid.z; mad.lo.s32 %r0, %r0, %ntid.y, %tid.y;
    mad.lo.s32 %r0, %r0, %ntid.x, %t; mad.wide.u32 %d0, %r0, 4, %all; st.global.b32 [%d0], %r0;)")),
            CUDA_SUCCESS);
  CUdeviceptr buffer = upload(Words(360));
  void *parameter = &buffer;
  ASSERT_EQ(cuLaunchKernel(function, 1, 3, 2, 3, 4, 5, 0, stream, &parameter, nullptr),
            CUDA_SUCCESS);
  EXPECT_EQ(download(buffer, 360), counting(360));
}

} // namespace
} // namespace weft::standin
