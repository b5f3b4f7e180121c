#include "runtime/images/Image.h"

#include "runtime/images/Codecs.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {

namespace {

Decoded decodeAny(std::string_view file, bool withPixels) {
  if (file.starts_with("\xff\xd8\xff"))
    return decodeJpeg(file, withPixels);
  if (file.starts_with("\x89PNG"))
    return decodePng(file, withPixels);
  fail("{}", file.empty() ? "is empty" : "is not a JPEG or a PNG; convert it to one");
}

/// From 1, for upright, to 8.
uint32_t orientationIn(std::string_view exif) {
  constexpr uint32_t kOrientationTag = 0x112, kEntryBytes = 12;
  auto number = [&](size_t offset, size_t bytes) {
    uint32_t value = 0;
    for (size_t byte = 0; byte < bytes && offset + bytes <= exif.size(); ++byte)
      value = value << 8 |
              static_cast<uint8_t>(exif[offset + (exif[0] == 'M' ? byte : bytes - 1 - byte)]);
    return value;
  };
  size_t directory = number(4, 4);
  for (size_t entry = directory + 2, left = number(directory, 2); left > 0;
       --left, entry += kEntryBytes)
    if (number(entry, 2) == kOrientationTag)
      return number(entry + 8, 2);
  return 1;
}

Image upright(Image stored, uint32_t orientation) {
  if (orientation < 2 || orientation > 8)
    return stored;
  bool isTransposed = orientation > 4;
  bool mirrorsRows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  bool mirrorsColumns =
      orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  Image image{isTransposed ? stored.width : stored.height,
              isTransposed ? stored.height : stored.width, stored.channels};
  image.allocate();
  for (int row = 0; row < image.height; ++row)
    for (int column = 0; column < image.width; ++column) {
      int down = isTransposed ? column : row, across = isTransposed ? row : column;
      std::copy_n(stored.at(mirrorsRows ? stored.height - 1 - down : down,
                            mirrorsColumns ? stored.width - 1 - across : across),
                  image.channels, image.at(row, column));
    }
  return image;
}

} // namespace

Image Image::ofSize(int64_t height, int64_t width, int channels) {
  if (height > kMaxPixels || width > kMaxPixels || height * width > kMaxPixels)
    fail("has {} by {} pixels, and the limit is {} in all", width, height, kMaxPixels);
  return {static_cast<int>(height), static_cast<int>(width), channels};
}

Image &Image::allocate() {
  bytes.resize(int64_t{height} * width * channels);
  return *this;
}

void checkImage(std::string_view file) { decodeAny(file, /*withPixels=*/false); }

Image decodeImage(std::string_view file) {
  Decoded decoded = decodeAny(file, /*withPixels=*/true);
  return upright(std::move(decoded.image), orientationIn(decoded.exif));
}

Image withChannels(Image image, int channels, uint8_t background) {
  if (image.channels == channels)
    return image;
  Image converted{image.height, image.width, channels};
  uint8_t *next = converted.allocate().bytes.data();
  bool isGrey = image.channels < 3, hasOpacity = image.channels % 2 == 0;
  for (size_t start = 0; start < image.bytes.size(); start += image.channels) {
    const uint8_t *pixel = &image.bytes[start];
    int opacity = hasOpacity ? pixel[image.channels - 1] : 255;
    auto shown = [&](int channel) {
      return (pixel[isGrey ? 0 : channel] * opacity + background * (255 - opacity) + 127) / 255;
    };
    // The luma of ITU-R 601, in sixteen bits.
    if (channels == 1)
      *next++ = (shown(0) * 19595 + shown(1) * 38470 + shown(2) * 7471 + 0x8000) >> 16;
    else
      for (int channel = 0; channel < channels; ++channel)
        *next++ = shown(channel);
  }
  return converted;
}

} // namespace weft::runtime
