#include "test/cuda/tests/Gpu.h"

#include <cmath>

namespace weft::standin {
namespace {

struct Case {
  const char *code;
  uint32_t result;
};

class Arithmetic : public Gpu {
protected:
  /// Each leaves its result in `%r0`.
  void expectResults(std::initializer_list<Case> cases) {
    for (auto [code, result] : cases)
      EXPECT_EQ(run(std::string(code) + "; st.global.b32 [%mine], %r0;", Words(32)),
                Words(32, result))
          << code;
  }
};

constexpr uint32_t kNan = 0x7FFFFFFF, kMinusZero = 0x80000000;

TEST_F(Arithmetic, IntegersWrapAndKeepTheirSigns) {
  expectResults({{"mad.lo.s32 %r0, 0x7FFFFFFF, 2, 5", 3},
                 {"mul.hi.u32 %r0, -1, 3", 2},
                 {"mul.hi.s32 %r0, -1, 3", ~0U},
                 {"mul.wide.u16 %r0, -1, -1", 0xFFFE0001},
                 {"mul.wide.s32 %d0, -2, 3; mov.b64 {_, %r0}, %d0", ~0U},
                 {"mul.hi.u64 %d0, -1, 7; cvt.u32.u64 %r0, %d0", 6},
                 {"add.s64 %d0, 0xFFFFFFFF, 1; mov.b64 {%r1, %r0}, %d0", 1},
                 {"div.s32 %r0, -7, 2", -3U},
                 {"rem.s32 %r0, -7, 2", ~0U},
                 {"div.u32 %r0, 7, -1", 0},
                 {"div.s32 %r0, 0x80000000, -1", 0x80000000},
                 {"min.s32 %r0, -1, 1", ~0U},
                 {"min.u32 %r0, -1, 1", 1},
                 {"abs.s16 %h0, -5; cvt.u32.u16 %r0, %h0", 5},
                 {"neg.s16 %h0, 1; cvt.s32.s16 %r0, %h0", ~0U}});
}

TEST_F(Arithmetic, ShiftsAndFieldsClampAtTheWidth) {
  expectResults({{"shl.b32 %r0, 1, 32", 0},
                 {"shr.u32 %r0, -1, 33", 0},
                 {"shr.s32 %r0, -8, 40", ~0U},
                 {"add.s16 %h0, 0, -2; shr.u16 %h0, %h0, 1; cvt.u32.u16 %r0, %h0", 0x7FFF},
                 {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3},
                 {"shf.r.clamp.b32 %r0, 5, 9, 33", 9},
                 {"bfe.u32 %r0, 0xABCD, 4, 8", 0xBC},
                 {"bfe.s32 %r0, 0xABCD, 4, 8", 0xFFFFFFBC},
                 {"bfe.s32 %r0, 0x80000000, 30, 8", -2U},
                 {"bfe.s32 %r0, -1, 3, 0", 0},
                 {"bfi.b32 %r0, 0xFF, 0x1000, 4, 4", 0x10F0},
                 {"prmt.b32 %r0, 0x33221100, 0xF7665544, 0xF741", 0xFFF74411},
                 {"popc.b64 %r0, -1", 64},
                 {"clz.b32 %r0, 0", 32},
                 {"mov.b32 %r0, {1, 2}", 0x20001},
                 {"{ .reg .b16 low; mov.b32 {low, %h0}, 0x70005; } cvt.u32.u16 %r0, %h0", 7}});
}

TEST_F(Arithmetic, FloatsTreatNanZerosAndSubnormalsAsAGpuDoes) {
  expectResults({{"sub.f32 %r0, 0f7F800000, 0f7F800000", kNan},
                 {"max.f32 %r0, 0f7FC00000, 0f3F800000", bitsOf(1)},
                 {"max.NaN.f32 %r0, 0f3F800000, 0f7FC00000", kNan},
                 {"min.f32 %r0, 0f00000000, 0f80000000", kMinusZero},
                 {"max.f32 %r0, 0f80000000, 0f00000000", 0},
                 {"add.f32 %r0, 0f00000001, 0f00000001", 2},
                 {"mul.ftz.f32 %r0, 0f80000001, 0f7F000000", kMinusZero},
                 {"add.sat.f32 %r0, 0f3F800000, 0f3F800000", bitsOf(1)},
                 {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002", bitsOf(0x1p-46F)},
                 {"copysign.f32 %r0, 0f80000000, 0f40000000", bitsOf(-2)},
                 {"div.rn.f32 %r0, 0f3F800000, 0f40400000", 0x3EAAAAAB},
                 {"rcp.approx.f32 %r0, 0f40400000", 0x3EAAAAAA},
                 {"div.approx.f32 %r0, 0f7F000000, 0f7F000000", 0},
                 {"div.full.f32 %r0, 0f7F000000, 0f7F000000", bitsOf(1)},
                 {"rsqrt.approx.f32 %r0, 0f40800000", bitsOf(0.5)},
                 {"ex2.approx.f32 %r0, 0fC3020000", bitsOf(0x1p-130F)},
                 {"ex2.approx.ftz.f32 %r0, 0fC3020000", 0},
                 {"ex2.approx.f32 %r0, 0f43000000", bitsOf(INFINITY)}});
}

TEST_F(Arithmetic, ComparisonsAreOrderedOrUnordered) {
  // The results for less, equal, greater and NaN.
  const std::map<std::string, Words> truths = {
      {"eq", {0, 1, 0, 0}},  {"ne", {1, 0, 1, 0}},  {"lt", {1, 0, 0, 0}},  {"le", {1, 1, 0, 0}},
      {"gt", {0, 0, 1, 0}},  {"ge", {0, 1, 1, 0}},  {"equ", {0, 1, 0, 1}}, {"neu", {1, 0, 1, 1}},
      {"ltu", {1, 0, 0, 1}}, {"leu", {1, 1, 0, 1}}, {"gtu", {0, 0, 1, 1}}, {"geu", {0, 1, 1, 1}},
      {"num", {1, 1, 1, 0}}, {"nan", {0, 0, 0, 1}}};
  for (const auto &[name, truth] : truths)
    EXPECT_EQ(run("ld.global.f32 %r0, [%mine]; setp." + name + ".f32 %p0, %r0, 0f00000000;" +
                      "selp.b32 %r0, 1, 0, %p0; st.global.b32 [%mine], %r0;",
                  {bitsOf(-1), kMinusZero, bitsOf(1), kNan}, {.threads = 4}),
              truth)
        << name;
}

TEST_F(Arithmetic, ConversionsRoundAndSaturate) {
  expectResults({{"cvt.rni.s32.f32 %r0, 0f40200000", 2},
                 {"cvt.rni.s32.f32 %r0, 0f40600000", 4},
                 {"cvt.rzi.s32.f32 %r0, 0fC0200000", -2U},
                 {"cvt.rmi.s32.f32 %r0, 0fC0200000", -3U},
                 {"cvt.rpi.f32.f32 %r0, 0f40200000", bitsOf(3)},
                 {"cvt.rmi.f32.f32 %r0, 0f80000001", bitsOf(-1)},
                 {"cvt.rmi.ftz.f32.f32 %r0, 0f80000001", kMinusZero},
                 {"cvt.rzi.s32.f32 %r0, 0f4F000000", 0x7FFFFFFF},
                 {"cvt.rzi.s32.f32 %r0, 0fFF800000", 0x80000000},
                 {"cvt.rzi.u32.f32 %r0, 0fBF800000", 0},
                 {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
                 {"cvt.rn.f32.s32 %r0, 16777217", bitsOf(16777216)},
                 {"cvt.rn.f32.u32 %r0, -1", bitsOf(0x1p32F)},
                 {"cvt.rn.f32.f64 %r0, 0d3FF0000030000000", 0x3F800002},
                 {"mov.b64 %d0, 0x180; cvt.s32.s8 %r0, %d0", -128U},
                 // Two ties, which go to the even neighbour. The first operand is the upper half.
                 {"cvt.rn.bf16x2.f32 %r0, 0f3F808000, 0f3F818000", 0x3F803F82},
                 {"cvt.rn.bf16x2.f32 %r0, 0fFFFFFFFF, 0f7F7FFFFF", 0x7FFF7F80},
                 {"cvt.rn.bf16.f32 %h0, 0f3F808001; cvt.f32.bf16 %r0, %h0", 0x3F810000},
                 {"cvt.rn.f16.f32 %h0, 0f3F801001; cvt.f32.f16 %r0, %h0", 0x3F802000},
                 {"cvt.rna.tf32.f32 %r0, 0fBF801000", 0xBF802000}});
}

TEST_F(Arithmetic, LoadsExtendAndVectorsKeepTheirOrder) {
  EXPECT_EQ(run(R"(ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%all];
                   ld.global.s8 %d0, [%all+1]; ld.global.u8 %r4, [%all+1];
                   st.global.v2.b32 [%all], {%r3, %r2}; st.global.b64 [%all+8], %d0;
                   st.global.b32 [%all+16], %r4; st.global.b16 [%all+18], %d0;)",
                {0x8000, 1, 2, 3, 4}, {.threads = 1}),
            (Words{3, 2, -128U, ~0U, 0xFF800080}));
}

TEST_F(Arithmetic, GenericAddressesReachEveryStateSpace) {
  expectResults({{"cvta.shared.u64 %d0, tile; mad.wide.u32 %d0, %t, 4, %d0; st.b32 [%d0], 7;"
                  "ld.shared.b32 %r0, [%smine]",
                  7},
                 {".local .align 4 .b8 depot[8]; mov.u64 %d0, depot; cvta.local.u64 %d0, %d0;"
                  "st.b32 [%d0+4], %t; ld.local.b32 %r0, [depot+4]; sub.s32 %r0, %r0, %t",
                  0},
                 {"st.b32 [%mine], 9; ld.global.b32 %r0, [%mine]", 9}});
}

TEST_F(Arithmetic, LanesLeaveALoopInTheirOwnTimeAndMeetAgain) {
  Words sums = run(R"(mov.b32 %r0, 0; mov.b32 %r1, 0; bra.uni head;
    done: shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1; st.global.b32 [%mine], %r0; ret;
    latch: add.s32 %r1, %r1, 1; add.s32 %r0, %r0, %r1;
    head: setp.ge.s32 %p0, %r1, %t; @!%p0 bra latch; bra done;)",
                   Words(40), {.threads = 40});
  for (uint32_t thread = 0; thread < 40; ++thread)
    EXPECT_EQ(sums[thread ^ 1], thread * (thread + 1) / 2);
}

TEST_F(Arithmetic, RegistersKeepTheirValuesAroundLoopsAndBranches) {
  // `%r1` is last mentioned before `%r3` is first, and yet the loop needs it again.
  expectResults({{"mov.b32 %r0, 0; mov.b32 %r1, 5; again: add.s32 %r0, %r0, %r1; mov.b32 %r3, 12;"
                  "setp.lt.s32 %p0, %r0, %r3; @%p0 bra again",
                  15}});
  // What a branch or a guard skips stays poison, and is not what an earlier register held.
  for (std::string skipped : {"@%p0 bra past; mov.b32 %r0, 1; past:", "@!%p0 mov.b32 %r0, 1;"})
    EXPECT_TRUE(std::isnan(std::bit_cast<float>(run("mov.b32 %r1, 0; setp.eq.b32 %p0, %r1, 0;" +
                                                    skipped + "st.global.b32 [%mine], %r0;")[0])));
}

} // namespace
} // namespace weft::standin
