#include "test/cuda/tests/Gpu.h"

#include <cmath>

namespace weft::standin {
namespace {

class Checks : public Gpu {
protected:
  void expectBadPtx(const std::string &body, const std::string &words) {
    expectFault(body, CUDA_ERROR_INVALID_PTX, words);
  }
  void expectOutOfBounds(const std::string &body, const std::string &words) {
    expectFault(body, CUDA_ERROR_ILLEGAL_ADDRESS, words);
  }
  void expectUndefined(const std::string &body, const std::string &words, Shape shape = {}) {
    expectFault(body, CUDA_ERROR_LAUNCH_FAILED, words, shape);
  }

  /// With `cure` between the two parts there is no race, and with `placebo` there is one.
  void expectRace(const std::string &first, const std::string &second, const std::string &words,
                  const std::string &cure, const std::string &placebo = "") {
    run(first + cure + second, Words(256), {.threads = 64});
    expectUndefined(first + placebo + second, words, {.threads = 64});
  }
};

const std::string kBarrier = "bar.sync 0;", kWarpBarrier = "bar.warp.sync -1;";

TEST_F(Checks, WhatIsUnknownIsRefusedWithItsKernelAndLine) {
  expectBadPtx("frob.b32 %r0, %r1;", "k, line 12 `frob.b32 %r0, %r1;`: unknown instruction `frob`");
  expectBadPtx("call.uni helper, ();", "unknown instruction `call`");
  expectBadPtx("add.rz.f32 %r0, %r1, %r2;", "unknown modifier `.rz`");
  expectBadPtx("add.f16 %h0, %h1, %h2;", "unknown type");
  expectBadPtx("cvt.f32.s32 %r0, %r1;", "lacks a modifier such as `.rn`");
  expectBadPtx("add.s32 %r0, %r16, 1;", "unknown register `%r16`");
  expectBadPtx("{ .reg .b32 inner; } mov.b32 %r0, inner;", "unknown register `inner`");
  expectBadPtx("add.s32 %r0, %d0, 1;", "`%d0` has 64 bits");
  expectBadPtx("add.s32 %r0, 1;", "too few operands");
  expectBadPtx("add.s32 %r0, 1, 2, 3;", "too many operands");
  expectBadPtx("bra nowhere;", "unknown label");
  expectBadPtx(".const .b32 table;", "unknown directive");
  expectBadPtx("cp.async.cg.shared.global [%s], [%all], 8;", "cannot copy 8 bytes");
}

TEST_F(Checks, AFaultNamesItsKernelInstructionAndThread) {
  expectFault("ld.global.b32 %r0, [%mine+880];", CUDA_ERROR_ILLEGAL_ADDRESS,
              "k, line 12 `ld.global.b32 %r0, [%mine+880];`, block (0, 0, 0), thread 36: "
              "out of bounds: 4 bytes at offset 1024 of an allocation of 1024 bytes",
              {.threads = 64});
  expectUndefined("setp.eq.b32 %p0, %t, 5; @%p0 trap;", "thread 5: the kernel traps");
}

TEST_F(Checks, EveryStateSpaceHasBounds) {
  expectOutOfBounds("st.global.b32 [%mine+-4], 0;", "offset -4 of an allocation");
  expectOutOfBounds("ld.global.b32 %r0, [%d0];", "no live allocation");
  expectOutOfBounds("ld.shared.b32 %r0, [%s+1024];", "offset 1024 of shared memory");
  expectOutOfBounds("cvta.shared.u64 %d0, tile; ld.b32 %r0, [%d0+1024];", "of shared memory");
  expectOutOfBounds("cvta.shared.u64 %d0, tile; ld.shared.b32 %r0, [%d0];", "of shared memory");
  expectOutOfBounds(".local .b32 depot[2]; st.local.b32 [depot+8], 0;", "of local memory");
  expectOutOfBounds("cp.async.ca.shared.global [%smine], [%mine+1000], 4;", "of an allocation");
  expectOutOfBounds("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%s+1024];", "of shared");
  expectBadPtx("ld.param.b32 %r0, [buffer+8];", "offset 8 of a parameter of 8 bytes");
}

TEST_F(Checks, TheFirstKibibyteOfSharedMemoryIsReservedOnSm90) {
  std::string address = "st.global.b32 [%mine], %s;";
  EXPECT_EQ(run(address)[0], 0x400);
  expectOutOfBounds("ld.shared.b32 %r0, [0];", "offset -1024 of shared memory");
  close();
  open(kSm80);
  EXPECT_EQ(run(address)[0], 0);
}

TEST_F(Checks, AnAccessIsAlignedToItsWholeSize) {
  for (const char *body :
       {"ld.global.b32 %r0, [%all+2];", "ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%all+8];",
        "st.shared.v2.b32 [%s+4], {1, 2};",
        "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%s+8];",
        "cp.async.ca.shared.global [%smine], [%all+2], 4, 2;",
        "cp.async.cg.shared.global [%s+8], [%all], 16;"})
    expectFault(body, CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned");
  expectBadPtx("ld.param.b32 %r0, [buffer+2];", "misaligned");
}

TEST_F(Checks, EveryThreadMustReachTheSameBarrier) {
  for (const char *body : {"@%p0 bar.sync 0;", "@!%p0 ret; bar.sync 0;",
                           "@%p0 bra other; bar.sync 0; ret; other: bar.sync 0;"})
    for (const char *count : {"7", "32"})
      expectUndefined(std::string("setp.lt.u32 %p0, %t, ") + count + ";" + body,
                      "a divergent barrier", {.threads = 64});
}

TEST_F(Checks, EveryNamedLaneMustReachAWarpInstruction) {
  std::string half = "setp.lt.u32 %p0, %t, 16;";
  std::string matrix = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%s];";
  for (const std::string &body :
       {kWarpBarrier, matrix, std::string("shfl.sync.idx.b32 %r0, %t, 0, 31, -1;"),
        std::string("vote.sync.any.pred %p1, %p0, -1;")}) {
    expectUndefined(half + "@%p0 " + body, "only 0x0000ffff reach it");
    expectUndefined(half + "@%p0 bra end;" + body + "end:", "only 0xffff0000 reach it");
  }
  run(half + "@%p0 bar.warp.sync 0xFFFF;");
  expectUndefined("bar.warp.sync 0xFFFF;", "thread 16: the lane is not in its own member mask");
  expectUndefined(matrix, "the warp has only 16 threads", {.threads = 16});
}

TEST_F(Checks, ThreadsRaceWithoutABarrierBetweenThem) {
  const std::map<std::string, std::array<std::string, 2>> spaces = {
      {"global", {"[%d1]", "[%mine]"}}, {"shared", {"[%r1]", "[%smine]"}}};
  for (const auto &[space, words] : spaces)
    for (std::string distance : {"4", "128"}) {
      // `%r1` or `%d1` is the word of the next lane, or that of a lane in the other warp.
      std::string setup = "xor.b32 %r1, %smine, " + distance + "; xor.b64 %d1, %mine, " + distance;
      auto read = [&](bool own) {
        return "ld." + space + ".b32 %r0, " + words.at(size_t{own}) + ";";
      };
      auto write = [&](bool own) {
        return "st." + space + ".b32 " + words.at(size_t{own}) + ", 1;";
      };
      bool isInWarp = distance == "4";
      std::string cure = isInWarp ? kWarpBarrier : kBarrier;
      std::string placebo = isInWarp ? "shfl.sync.idx.b32 %r0, %t, 0, 31, -1;" : kWarpBarrier;
      expectRace(setup + ";" + write(true), read(false), "a race", cure, placebo);
      expectRace(setup + ";" + read(false), write(true), "a race", cure, placebo);
      expectRace(setup + ";" + write(true), write(false), "a race with a write", cure, placebo);
    }
  expectUndefined("st.shared.b32 [%s], 1;", "thread 1: a race with a write by thread 0");
}

TEST_F(Checks, AWriteRacesWithAnyEarlierReader) {
  std::string read = "ld.shared.b32 %r0, [%s];", write = "@%p0 st.shared.b32 [%s], 1;";
  expectRace("setp.eq.b32 %p0, %t, 63;" + read, write, "a read by another warp", kBarrier,
             kWarpBarrier);
  std::string firstWarp = "setp.eq.b32 %p0, %t, 31; setp.lt.u32 %p1, %t, 32; @%p1 " + read;
  expectRace(firstWarp, "@%p0 " + read + write, "a read by thread 0", kWarpBarrier);
}

TEST_F(Checks, AWarpBarrierOrdersOnlyItsLanesAndWhatTheyKnow) {
  std::string first = R"(setp.eq.b32 %p0, %t, 0; @%p0 st.shared.b32 [%s], 1;
    setp.lt.u32 %p1, %t, 2; @%p1 bar.warp.sync 3; sub.s32 %r1, %t, 1; setp.lt.u32 %p2, %r1, 2;)";
  expectRace(first, "setp.eq.b32 %p0, %t, 2; @%p0 ld.shared.b32 %r0, [%s];", "a write by thread 0",
             "@%p2 bar.warp.sync 6;");
}

TEST_F(Checks, RacesAreFoundToTheByte) {
  std::string bytes = "ld.shared.b32 %r0, [%s+512]; add.s32 %r1, %s, %t; st.shared.b8 [%r1], %t;";
  expectRace(bytes, "and.b32 %r1, %r1, -4; ld.shared.b32 %r0, [%r1];", "a write", kWarpBarrier);
  expectRace("st.shared.b32 [%smine], 1;", "xor.b32 %r1, %smine, 7; ld.shared.b8 %r0, [%r1];",
             "a write", kWarpBarrier);
}

TEST_F(Checks, NoBarrierOrdersBlocks) {
  std::string read = "ld.global.b32 %r0, [%mine];", write = "st.global.b32 [%mine], 1;";
  std::string setup = "setp.eq.b32 %p0, %b, 0;";
  Shape two = {.blocks = 2};
  expectUndefined(setup + "@%p0 " + write + kBarrier + read, "a write by another block", two);
  expectUndefined(setup + read + kBarrier + "@!%p0 " + write, "a read by another block", two);
  expectUndefined(write + kBarrier, "a write by another block", two);
  run(read + "st.shared.b32 [%smine], %r0;", Words(32), two);
}

TEST_F(Checks, LaunchesDoNotRaceWithEachOther) {
  ASSERT_EQ(load(moduleWith("ld.global.b32 %r0, [%mine]; add.s32 %r0, %r0, 1;"
                            "st.global.b32 [%mine], %r0;")),
            CUDA_SUCCESS);
  CUdeviceptr buffer = upload(Words(2));
  launch(buffer, {.threads = 2});
  launch(buffer + 4, {.threads = 1});
  EXPECT_EQ(download(buffer, 2), (Words{1, 2}));
}

TEST_F(Checks, ANonCoherentLoadMustNotReadWhatItsLaunchWrites) {
  std::string read = "ld.global.nc.b32 %r0, [%mine];", write = "st.global.b32 [%mine], 1;";
  expectUndefined(write + kBarrier + read, "ld.global.nc reads what the same launch writes");
  expectUndefined(read + kBarrier + write, "ld.global.nc reads what the same launch writes");
  run(read + "st.global.b32 [%mine+128], %r0;");
}

TEST_F(Checks, ACopyIsInFlightUntilItsGroupIsWaitedFor) {
  std::string copy = "cp.async.ca.shared.global [%smine], [%mine], 4;";
  std::string commit = "cp.async.commit_group;", wait = "cp.async.wait_group 0;";
  std::string read = "ld.shared.b32 %r0, [%smine];", inFlight = "has not waited for";
  expectRace(copy + commit, read, inFlight, wait, kBarrier);
  expectRace(copy, wait + read, inFlight, commit);
  expectRace(copy + commit, "cp.async.wait_group 1;" + read, inFlight, commit);
  expectRace(copy, "st.shared.b32 [%smine], 1;", inFlight, "cp.async.wait_all;");
  expectRace(copy + commit + kBarrier + wait, "xor.b32 %r1, %smine, 128; ld.shared.b32 %r0, [%r1];",
             "a race", kBarrier);
  expectRace("ld.shared.b32 %r0, [%s];", copy, "a race with a read", kBarrier);
  expectUndefined("cp.async.ca.shared.global [%smine], [%mine], 4, 8;", "a source of 8 bytes");
  run(copy, Words(32), {.blocks = 2});
}

TEST_F(Checks, LdmatrixReadsForTheWholeWarp) {
  expectRace("mad.lo.s32 %r1, %t, 16, %s; st.shared.v4.b32 [%r1], {1, 2, 3, 4};",
             "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r1];", "a race", kWarpBarrier);
}

TEST_F(Checks, WhatIsFreshIsPoison) {
  // The first block leaves zeros everywhere, and the second must not find them.
  Words found = run(R"(.local .b32 depot; ld.shared.b32 %r1, [%s]; ld.local.b32 %r2, [depot];
    setp.eq.b32 %p0, %b, 1; @%p0 st.global.v4.b32 [%all], {%r0, %r1, %r2, %r0};
    mov.b32 %r0, 0; st.shared.b32 [%s], 0; st.local.b32 [depot], 0;)",
                    Words(4), {.threads = 1, .blocks = 2});
  CUdeviceptr fresh = 0;
  ASSERT_EQ(cuMemAlloc(&fresh, 4), CUDA_SUCCESS);
  found.push_back(download(fresh, 1)[0]);
  for (uint32_t word : found)
    EXPECT_TRUE(std::isnan(std::bit_cast<float>(word)) &&
                std::isnan(std::bit_cast<float>(word << 16)));
}

} // namespace
} // namespace weft::standin
