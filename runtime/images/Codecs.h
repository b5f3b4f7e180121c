// Their libraries are opened when an image first needs them.

#pragma once

#include "runtime/images/Image.h"

#include <string>

namespace weft::runtime {

struct Decoded {
  Image image;
  /// From its TIFF header on. Empty if there is none.
  std::string exif;
};

/// Without `withPixels`, only the sizes are read.
Decoded decodeJpeg(std::string_view file, bool withPixels);
Decoded decodePng(std::string_view file, bool withPixels);

} // namespace weft::runtime
