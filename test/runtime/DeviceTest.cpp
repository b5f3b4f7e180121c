#include "runtime/gpu/Arguments.h"
#include "runtime/support/Error.h"

#include <gtest/gtest.h>

namespace weft::runtime {
namespace {

constexpr int kKib = 1024;

/// A device that only chooses stages.
struct Chooser : Device {
  /// `ofProcessor` is the shared memory that resident blocks divide, and `mostResident` what
  /// registers allow.
  int stages(const KernelCode &code, int ofBlock, int ofProcessor, int mostResident = 8) const {
    return chooseStages(code, ofBlock,
                        [&](int bytes) { return std::min(mostResident, ofProcessor / bytes); });
  }

  std::string name() const override { return "Small"; }
  void clear(void *, size_t) override {}
  std::unique_ptr<Kernel> compile(const KernelCode &) override { return nullptr; }
  void multiply(const Multiplication &) override {}
  void copy(void *, size_t, void *, size_t, size_t) override {}
  void *tryAllocate(size_t) override { return nullptr; }
  void giveBack(void *) noexcept override {}
  size_t totalBytes() const override { return 0; }
  void copyIn(void *, const void *, size_t) override {}
  void copyOut(void *, void *, size_t) override {}
  void finish() override {}
};

struct IdleKernel : Device::Kernel {
  void launch(int, std::span<void *>, std::span<int32_t>) override {}
};

KernelCode stagedKernel() {
  return {.sharedBytes = 16 * kKib, .stageBytes = 32 * kKib, .mostStages = 4};
}

TEST(CopyStages, AreAsManyAsFitAndAsTheKernelAllows) {
  EXPECT_EQ(Chooser().stages(stagedKernel(), 48 * kKib, 64 * kKib), 1);
  EXPECT_EQ(Chooser().stages(stagedKernel(), 99 * kKib, 100 * kKib), 2);
  EXPECT_EQ(Chooser().stages(stagedKernel(), 112 * kKib, 128 * kKib), 3);
  EXPECT_EQ(Chooser().stages(stagedKernel(), 227 * kKib, 228 * kKib, 1), 4);
}

TEST(CopyStages, PastTwoCostNoResidentBlock) {
  EXPECT_EQ(Chooser().stages(stagedKernel(), 163 * kKib, 164 * kKib), 2);
  EXPECT_EQ(Chooser().stages(stagedKernel(), 227 * kKib, 228 * kKib), 3);
}

TEST(CopyStages, OneThatDoesNotFitIsRefusedWithTheFigures) {
  try {
    Chooser().stages(stagedKernel(), 32 * kKib, 32 * kKib);
    FAIL();
  } catch (const UserError &error) {
    EXPECT_TRUE(
        std::string_view(error.what())
            .starts_with(
                "a kernel needs 49152 bytes of shared memory for a block, and Small has 32768"));
  }
}

TEST(CopyStages, AreTheLastScalarOfAKernelThatHasThem) {
  Extents extents;
  ExtentTable table(extents);
  IdleKernel kernel;
  kernel.stages = 3;
  Arguments plain, staged;
  plain.layOut(Launch(), KernelCode(), kernel, extents, table);
  staged.layOut(Launch(), stagedKernel(), kernel, extents, table);
  plain.scalars.push_back(3);
  EXPECT_EQ(staged.scalars, plain.scalars);
}

} // namespace
} // namespace weft::runtime
