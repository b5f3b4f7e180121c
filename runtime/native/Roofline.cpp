#include "runtime/native/Roofline.h"

#include "runtime/Buffer.h"
#include "runtime/native/Processor.h"
#include "runtime/support/Machine.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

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
  return {measurePeak(pool, loops), measureReading(pool, loops)};
}

} // namespace weft::runtime
