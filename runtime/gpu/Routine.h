#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft::runtime {

/// `factor`, times some of a launch's sizes.
struct Count {
  int64_t factor = 1;
  std::vector<int> sizes;

  /// Each size is first rounded up to a multiple of `unit`.
  int64_t of(std::span<const int32_t> values, int64_t unit = 1) const;
};

/// A kernel in which a block of threads computes a task.
///
/// Its buffers are the launch's operands, the table of extents, and the workspace. Its scalars are:
/// - the sizes, or for a launch by example the rows of the table that hold them;
/// - for such a launch, the row that holds where each batched operand's examples start;
/// - the most tiles along each axis;
/// - the examples, the tasks, the blocks, and the workspace's elements for each block;
/// - if it has `stageBytes`, the number of stages.
///
/// Tasks count the tiles of the parallel axes, then owners, partial sums, and examples unless those
/// add into one result. With a workspace, a block takes every `blocks`th task.
struct KernelCode {
  std::string name;
  /// PTX or OpenCL C.
  std::string source;
  int threads = 0, owners = 1, sharedBytes = 0;
  /// A kernel that copies in stages has so much more shared memory for each. The device decides how
  /// many there are.
  int stageBytes = 0, mostStages = 1;
  /// Of one block, in elements. Sizes count in whole warps.
  std::vector<Count> workspace;

  int sharedBytesWith(int stages) const { return sharedBytes + (stages * stageBytes); }
};

/// `result[rows, columns] = tall[rows, terms] * wide[terms, columns]`, so `tall` is the LHS and
/// `wide` the RHS. The result is the launch's last operand.
struct LibraryCall {
  struct Factor {
    int operand = 0;
    /// Otherwise K is its outer dimension.
    bool termsInner = false;
  };

  Count rows, columns, terms;
  Factor tall, wide;
};

/// What the compiler made of one kernel for a GPU: one of the two.
struct RoutineCode {
  std::optional<KernelCode> kernel;
  std::optional<LibraryCall> library;
};

/// `text` is JSON. A kernel's source follows its closing zero, compressed by zlib.
RoutineCode parseRoutine(const char *text);

} // namespace weft::runtime
