#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace weft::runtime {

/// A range of the host's addresses that grows without a copy, with `kSlackBytes` on both sides.
/// Only the pages that have been written are resident.
class Pages {
public:
  Pages() = default;
  Pages(Pages &&other) noexcept { swap(other); }
  Pages &operator=(Pages &&other) noexcept {
    swap(other);
    return *this;
  }
  ~Pages();

  /// Keeps the contents, but may change `data()`. Throws `UserError` if memory runs out.
  void grow(size_t bytes);
  /// Gives back what follows the first `bytes`.
  void shrink(size_t bytes);
  /// Another range that begins with the first `bytes` of this one. The two have the same pages for
  /// those, and neither may write them again.
  Pages share(size_t bytes);
  char *data() const;

private:
  void swap(Pages &other) noexcept {
    std::swap(mapping, other.mapping);
    std::swap(size, other.size);
    std::swap(shared, other.shared);
  }

  struct Block;
  /// So many bytes of a block.
  using Run = std::pair<std::shared_ptr<const Block>, size_t>;

  size_t sharedBytes() const;
  void appendShared(const Run &run);
  /// Moves the first `bytes`, which are whole pages, into blocks.
  void freeze(size_t bytes);
  /// The first `bytes` in a new mapping that has room for `capacity`.
  Pages copy(size_t bytes, size_t capacity) const;

  std::span<char> mapping;
  size_t size = 0;
  /// They lie end to end from `data()` on.
  std::vector<Run> shared;
};

} // namespace weft::runtime
