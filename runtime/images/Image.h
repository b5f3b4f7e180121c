#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weft::runtime {

inline constexpr int64_t kMaxPixels = int64_t{1} << 27;

/// Rows of pixels, each with 8 bits for grey, grey and opacity, RGB, or RGB and opacity.
struct Image {
  int height = 0, width = 0, channels = 0;
  std::vector<uint8_t> bytes = {};

  /// Refuses more than `kMaxPixels`.
  static Image ofSize(int64_t height, int64_t width, int channels);
  Image &allocate();
  uint8_t *at(int row, int column) { return &bytes[(int64_t{row} * width + column) * channels]; }
  const uint8_t *at(int row, int column) const {
    return &bytes[(int64_t{row} * width + column) * channels];
  }
};

/// Refuses what is not a JPEG or a PNG, or is too large, without decoding it.
void checkImage(std::string_view file);
/// Turned upright as its EXIF says.
Image decodeImage(std::string_view file);

/// In grey or RGB, with `background` behind what is transparent.
Image withChannels(Image image, int channels, uint8_t background);

} // namespace weft::runtime
