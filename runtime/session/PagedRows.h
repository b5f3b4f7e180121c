#pragma once

#include "runtime/DeviceMemory.h"
#include "runtime/Engine.h"
#include "runtime/session/Pages.h"

namespace weft::runtime {

/// A memory's rows outside its pages, as a checkpoint has them.
struct PackedRows {
  /// How many each example has.
  std::vector<int32_t> rows;
  /// Those of all examples, end to end. Halves are widened.
  std::vector<float> elements;
};

/// What one memory global holds for a batch. Each example has a range of its own, in which a call
/// writes new rows after the old ones. On the host that range is `Pages`. On a device it is a room
/// in one block, since a kernel has one address for each operand.
class PagedRows {
public:
  /// `device` is null for the host.
  PagedRows(StoredType stored, int64_t rowElements, DeviceMemory *device)
      : stored(stored), rowElements(rowElements), device(device) {}

  /// An example that the last call did not have has none.
  int32_t rowsOf(int example) const {
    return example < std::ssize(sequences) ? sequences[example].rows : 0;
  }

  /// Prepares for a call of so many examples, which each append as many rows as `added` has, or
  /// none if it is empty. The next three hold until the next change.
  void makeRoom(int examples, std::span<const int32_t> added = {});
  void *address() const { return device ? block.data() : sequences.front().pages.data(); }
  Starts starts() const { return oldStarts; }
  Starts ends() const { return newStarts; }
  /// Ends such a call. Each example keeps its `last` rows.
  void append(std::span<const int32_t> added, std::span<const int32_t> last);

  /// Frees all examples but these, which are in order and become the batch. No row moves.
  void keep(std::span<const int> examples);
  /// Gives the example `to`, which may be a new one, the rows of `from`. If it has as many, only
  /// the last `differing` are copied.
  void fork(int from, int to, int64_t differing);
  /// Leaves an example its first `rows`.
  void truncate(int example, int32_t rows) { sequences[example].rows = rows; }
  /// Forgets the rows, and keeps their room.
  void clear();

  // A caller may instead know each sequence by an id, and keep more than a batch has.

  /// Makes these the batch. One that is new has no rows, and the others wait.
  void select(std::span<const int64_t> ids);
  /// These two leave the batch empty. A sequence that is left no rows is forgotten.
  void shorten(int64_t id, int32_t rows);
  /// Gives `to` the first `rows` of `from` in place of its own: on the host, in the same pages.
  /// Neither may then lose those rows to a limit.
  void share(int64_t from, int64_t to, int32_t rows);
  size_t bytesOfSequence(int64_t id) const;
  /// Of all rows, where shared ones count each time.
  size_t bytes() const;

  PackedRows pack() const;
  void assign(std::span<const int32_t> rows, std::span<const float> elements);

private:
  struct Sequence {
    /// The rows before `first` have been dropped for a limit.
    int64_t first = 0;
    int32_t rows = 0;
    Pages pages;
    /// In a device's block, in rows.
    int64_t roomStart = 0, room = 0;
    int64_t id = -1;
  };

  size_t bytesOf(int64_t rows) const { return rows * rowElements * unitBytes(stored); }
  int64_t startOf(const Sequence &sequence) const;
  void slideToFront(Sequence &sequence);
  void enlargeRooms();

  StoredType stored;
  int64_t rowElements;
  DeviceMemory *device;
  std::vector<Sequence> sequences, waiting;
  /// How many of those the last call that appended had.
  size_t filled = 0;
  DeviceBuffer block;
  /// The rows of room that each sequence needs for the call.
  std::vector<int64_t> needs;
  std::vector<int64_t> oldStarts, newStarts;
};

/// So many elements from each of `starts`, end to end. Halves are widened.
std::vector<float> gatherElements(DeviceMemory *device, void *address, StoredType stored,
                                  Starts starts, std::span<const int64_t> counts);

} // namespace weft::runtime
