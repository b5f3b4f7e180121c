#pragma once

#include "runtime/images/Image.h"

#include <array>

namespace weft::runtime {

enum class Filter : uint8_t { Box, Bilinear, Bicubic, Lanczos };
inline constexpr std::array<std::string_view, 4> kFilterNames = {"box", "bilinear", "bicubic",
                                                                 "lanczos"};

/// An axis is stretched to `size`, and then `count` positions are kept, from `first` on.
struct Stretch {
  int64_t size = 0, first = 0;
  int count = 0;
};

/// Gives the bytes that Pillow's `resize` does.
Image resized(const Image &image, Stretch down, Stretch across, Filter filter);

} // namespace weft::runtime
