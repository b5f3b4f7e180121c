#include "runtime/native/Roofline.h"

#include "runtime/Buffer.h"
#include "runtime/native/Processor.h"
#include "runtime/support/Machine.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

#ifndef __x86_64__
#include <sys/auxv.h>
#endif

namespace weft::runtime {
namespace {

constexpr int64_t kMultiplyAddsInTask = 6'000'000, kTasksOfThread = 16;
constexpr int kPeakTrials = 8, kReadTrials = 4;
/// Far more than a cache holds, in blocks that the threads share out.
constexpr int64_t kBytesToRead = 512 << 20, kBytesInBlock = 2 << 20;
/// A core keeps more loads in flight when it reads at several places. The best number differs.
constexpr std::array kReadStreams = {4, 16};

/// `Sums` are independent, and enough to hide the latency of all the multiply-add units.
template <int Lanes, int Sums, bool Fused = true>
[[gnu::always_inline]] inline void multiplyAdd() {
  using Vector [[gnu::vector_size(Lanes * sizeof(float))]] = float;
  // Reading and writing this keeps the compiler from merging the sums or dropping them.
  volatile Vector opaque = Vector{} + 0.5F;
  const Vector half = opaque;
  Vector sums[Sums]; // NOLINT(modernize-avoid-c-arrays): a template would drop the attribute.
#pragma clang loop unroll(full)
  for (Vector &sum : sums)
    sum = opaque;
  for (int64_t done = 0; done < kMultiplyAddsInTask; done += Sums) {
#pragma clang loop unroll(full)
    for (Vector &sum : sums)
      sum = Fused ? __builtin_elementwise_fma(half, half, sum) : sum * half + half;
  }
#pragma clang loop unroll(full)
  for (const Vector &sum : sums)
    opaque = sum;
}

template <int Lanes>
[[gnu::always_inline]] inline void readBlock(const char *block, int streams) {
  using Vector [[gnu::vector_size(Lanes * sizeof(int32_t))]] = int32_t;
  int64_t streamBytes = kBytesInBlock / streams;
  Vector bits{};
  for (int64_t at = 0; at < streamBytes; at += sizeof(Vector))
    for (int stream = 0; stream < streams; ++stream) {
      Vector loaded;
      std::memcpy(&loaded, block + stream * streamBytes + at, sizeof(Vector));
      bits |= loaded;
    }
  [[maybe_unused]] volatile Vector opaque = bits;
}

struct RooflineLoops {
  int lanes;
  void (*multiplyAdd)();
  void (*read)(const char *block, int streams);
};

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] void multiplyAddAvx2() { multiplyAdd<8, 12>(); }
[[gnu::target("avx2")]] void readAvx2(const char *block, int streams) {
  readBlock<8>(block, streams);
}
[[gnu::target("avx512f")]] void multiplyAddAvx512() { multiplyAdd<16, 24>(); }
[[gnu::target("avx512f")]] void readAvx512(const char *block, int streams) {
  readBlock<16>(block, streams);
}

RooflineLoops widestLoops() {
  if (runsHere(Cpu::Avx512))
    return {16, multiplyAddAvx512, readAvx512};
  if (runsHere(Cpu::Avx2))
    return {8, multiplyAddAvx2, readAvx2};
  return {4, multiplyAdd<4, 12, /*Fused=*/false>, readBlock<4>};
}
#else
RooflineLoops widestLoops() { return {4, multiplyAdd<4, 24>, readBlock<4>}; }
#endif

/// Of a task's int8 dot products, each of which adds into one of 12 registers.
constexpr int64_t kDotRounds = 200'000, kDotsInRound = 12;

// In assembly, since a compiler would hoist products whose operands never change. `\sum` is the
// number of a register from 4 up, `last` runs once, and `file` is the registers' prefix.
#define WEFT_DOT_LOOP(dot, last, file)                                                             \
  [] {                                                                                             \
    for (int64_t round = 0; round < kDotRounds; ++round)                                           \
      asm volatile(".irp sum,4,5,6,7,8,9,10,11,12,13,14,15\n" dot "\n.endr" ::                     \
                       : file "2", file "4", file "5", file "6", file "7", file "8", file "9",     \
                         file "10", file "11", file "12", file "13", file "14", file "15");        \
    asm volatile(last);                                                                            \
  }

struct DotLoop {
  /// The multiply-adds of one dot product.
  int products;
  void (*run)();
};

#ifdef __x86_64__
DotLoop widestDotLoop() {
  if (runsHere(Cpu::Avx512) && (CpuidLeaf(7).ecx & bit_AVX512VNNI))
    return {64, WEFT_DOT_LOOP(R"(vpdpbusd %%zmm0, %%zmm1, %%zmm\sum)", "vzeroupper", "xmm")};
  if (runsHere(Cpu::Avx512))
    return {64, WEFT_DOT_LOOP(R"(vpmaddubsw %%zmm0, %%zmm1, %%zmm2
                                 vpmaddwd %%zmm0, %%zmm2, %%zmm2
                                 vpaddd %%zmm2, %%zmm\sum, %%zmm\sum)",
                              "vzeroupper", "xmm")};
  if (runsHere(Cpu::Avx2) && (CpuidLeaf(7, 1).eax & bit_AVXVNNI))
    return {32,
            WEFT_DOT_LOOP(R"(%{vex%} vpdpbusd %%ymm0, %%ymm1, %%ymm\sum)", "vzeroupper", "xmm")};
  if (runsHere(Cpu::Avx2))
    return {32, WEFT_DOT_LOOP(R"(vpmaddubsw %%ymm0, %%ymm1, %%ymm2
                                 vpmaddwd %%ymm0, %%ymm2, %%ymm2
                                 vpaddd %%ymm2, %%ymm\sum, %%ymm\sum)",
                              "vzeroupper", "xmm")};
  return {16, WEFT_DOT_LOOP(R"(movdqa %%xmm1, %%xmm2
                               pmaddubsw %%xmm0, %%xmm2
                               pmaddwd %%xmm0, %%xmm2
                               paddd %%xmm2, %%xmm\sum)",
                            "", "xmm")};
}
#else
DotLoop widestDotLoop() {
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
    return {16, WEFT_DOT_LOOP(R"(.arch_extension dotprod
                                 sdot v\sum\().4s, v0.16b, v1.16b)",
                              "", "v")};
  return {16, WEFT_DOT_LOOP(R"(smull v2.8h, v0.8b, v1.8b
                               smlal2 v2.8h, v0.16b, v1.16b
                               sadalp v\sum\().4s, v2.8h)",
                            "", "v")};
}
#endif

#undef WEFT_DOT_LOOP

/// Of the best trial, since noise only ever slows one down.
template <typename Body>
double tasksPerSecond(ThreadPool &pool, int trials, int64_t tasks, const Body &body) {
  double best = 0;
  for (int trial = 0; trial < trials; ++trial) {
    auto start = std::chrono::steady_clock::now();
    pool.forEach(tasks, body);
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(tasks) / taken.count());
  }
  return best;
}

double measurePeak(ThreadPool &pool, const RooflineLoops &loops) {
  return 2.0 * loops.lanes * kMultiplyAddsInTask *
         tasksPerSecond(pool, kPeakTrials, kTasksOfThread * pool.size(),
                        [&](int64_t) { loops.multiplyAdd(); });
}

double measureInt8Peak(ThreadPool &pool) {
  DotLoop loop = widestDotLoop();
  return 2.0 * loop.products * kDotRounds * kDotsInRound *
         tasksPerSecond(pool, kPeakTrials, kTasksOfThread * pool.size(),
                        [&](int64_t) { loop.run(); });
}

double measureReading(ThreadPool &pool, const RooflineLoops &loops) {
  int64_t blocks = std::max<int64_t>(std::min(kBytesToRead, memoryLimit() / 8) / kBytesInBlock, 1);
  Buffer buffer;
  auto *bytes = static_cast<char *>(buffer.reserve(blocks * kBytesInBlock));
  // Pages that were never written are all one page of zeros, which stays in the cache.
  pool.forEach(
      blocks, [&](int64_t block) { std::memset(bytes + block * kBytesInBlock, 1, kBytesInBlock); });
  double best = 0;
  for (int streams : kReadStreams)
    best = std::max(best, tasksPerSecond(pool, kReadTrials, blocks, [&](int64_t block) {
                      loops.read(bytes + block * kBytesInBlock, streams);
                    }));
  return kBytesInBlock * best;
}

} // namespace

Roofline measureRoofline(ThreadPool &pool) {
  RooflineLoops loops = widestLoops();
  return {measurePeak(pool, loops), measureReading(pool, loops), measureInt8Peak(pool)};
}

} // namespace weft::runtime
