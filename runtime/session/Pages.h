#pragma once

#include <cstddef>
#include <span>
#include <utility>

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
  char *data() const;

private:
  void swap(Pages &other) noexcept {
    std::swap(mapping, other.mapping);
    std::swap(size, other.size);
  }

  std::span<char> mapping;
  size_t size = 0;
};

} // namespace weft::runtime
