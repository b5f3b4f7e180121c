#pragma once

#include <bit>
#include <cuda.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace weft::standin {

using Words = std::vector<uint32_t>;

inline uint32_t bitsOf(float value) { return std::bit_cast<uint32_t>(value); }

struct Shape {
  unsigned threads = 32, blocks = 1, sharedBytes = 1024;
};

/// Each test has a fresh context on a device of capability 9.0, and a stream.
class Gpu : public testing::Test {
protected:
  /// The ordinals of the other devices.
  static constexpr CUdevice kSm80 = 1, kSm86 = 2, kSm75 = 3;

  void SetUp() override;
  void TearDown() override;
  void open(CUdevice which);
  void close() const;

  static nlohmann::json report();
  static std::string lastFault();

  /// The kernel `k`. Its body finds the thread in `%t` and the block in `%b`, the addresses of the
  /// buffer in `%all` and of shared memory in `%s`, and those of the thread's word in each in
  /// `%mine` and `%smine`.
  static std::string moduleWith(const std::string &body);
  CUresult load(const std::string &text);
  CUresult launch(CUdeviceptr buffer, Shape shape = {});

  template <typename T>
  CUdeviceptr upload(const std::vector<T> &values) {
    CUdeviceptr address = 0;
    EXPECT_EQ(cuMemAlloc(&address, values.size() * sizeof(T)), CUDA_SUCCESS);
    EXPECT_EQ(cuMemcpyHtoDAsync(address, values.data(), values.size() * sizeof(T), nullptr),
              CUDA_SUCCESS);
    return address;
  }
  Words download(CUdeviceptr address, size_t words);

  /// Returns the buffer as the kernel leaves it.
  Words run(const std::string &body, const Words &buffer = Words(256), Shape shape = {});
  /// Expects the launch to end in that error, with a message that has those words.
  void expectFault(const std::string &body, CUresult error, const std::string &words,
                   Shape shape = {});

  CUdevice device = 0;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
};

} // namespace weft::standin
