// Measures the machine's f32 multiply-add rate, and prints it as JSON.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <fmt/core.h>
#include <thread>
#include <vector>

namespace {

/// Enough independent sums to hide the latency of two multiply-add units, within 16 registers.
constexpr int kSums = 12;
constexpr int kIterations = 20'000'000;
constexpr int kTrials = 7;

template <int Lanes>
[[gnu::always_inline]] inline void multiplyAdd() {
  using Vector [[gnu::vector_size(Lanes * sizeof(float))]] = float;
  // Reading and writing this keeps the compiler from merging the sums or dropping them.
  volatile Vector opaque = Vector{} + 0.5F;
  const Vector half = opaque;
  Vector sums[kSums];
  for (Vector &sum : sums)
    sum = opaque;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
#pragma clang loop unroll(full)
    for (Vector &sum : sums)
      sum = __builtin_elementwise_fma(sum, half, half);
  }
  for (const Vector &sum : sums)
    opaque = opaque + sum;
}

[[gnu::target("avx2,fma")]] void multiplyAddAvx2() { multiplyAdd<8>(); }
[[gnu::target("avx512f")]] void multiplyAddAvx512() { multiplyAdd<16>(); }

double timeOnThreads(void (*work)(), int threads) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> workers(threads);
  std::ranges::generate(workers, [&] { return std::jthread(work); });
  workers.clear();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The best trial counts, since noise only ever slows one down.
double measureGflops(void (*work)(), int lanes, int threads) {
  std::vector<double> seconds(kTrials);
  std::ranges::generate(seconds, [&] { return timeOnThreads(work, threads); });
  return 2e-9 * lanes * kSums * kIterations * threads / std::ranges::min(seconds);
}

} // namespace

int main(int argc, char **argv) {
  int threads = 1;
  CLI::App app("Measures the f32 multiply-add rate in GFLOP/s, for each instruction set.");
  app.add_option("--threads", threads)->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    fmt::print(stderr, "error: this CPU lacks AVX2 or FMA\n");
    return 1;
  }
  fmt::print(R"({{"AVX2": {:.1f})", measureGflops(multiplyAddAvx2, 8, threads));
  if (__builtin_cpu_supports("avx512f"))
    fmt::print(R"(, "AVX-512": {:.1f})", measureGflops(multiplyAddAvx512, 16, threads));
  fmt::print("}}\n");
}
