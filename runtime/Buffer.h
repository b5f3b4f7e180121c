#pragma once

#include <cstddef>
#include <span>
#include <utility>

namespace weft::runtime {

/// A block of memory that only grows, aligned for vectors and with `kSlackBytes` on both sides.
class Buffer {
public:
  static constexpr size_t kAlignment = 64;

  Buffer() = default;
  Buffer(Buffer &&other) noexcept { swap(other); }
  Buffer &operator=(Buffer &&other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { release(); }

  /// Returns `data()`, which is then never null and holds at least `bytes`. A block that has to
  /// grow loses its contents and starts again as zeros. Throws `UserError` if memory runs out.
  void *reserve(size_t bytes);
  void *data() const;
  size_t capacity() const;

  void swap(Buffer &other) noexcept { std::swap(block, other.block); }

private:
  void release();

  std::span<char> block;
};

} // namespace weft::runtime
