#pragma once

#include "runtime/images/Image.h"
#include "runtime/support/SharedLibrary.h"

#include <string>

namespace weft::runtime {

#ifdef WEFT_STATIC
/// A static program is linked with the codecs' libraries.
struct LinkedCodec {
  LinkedCodec(const char *, std::string_view) {}
};
using CodecLibrary = LinkedCodec;
#undef WEFT_IMPORT
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name cannot be in parentheses
#define WEFT_IMPORT(name) decltype(&::name) name = &::name
#else
/// Any other opens one when an image first needs it.
struct CodecLibrary : SharedLibrary {
  CodecLibrary(const char *file, std::string_view advice) : SharedLibrary(bundled(file, advice)) {}
};
#endif

struct Decoded {
  Image image;
  /// From its TIFF header on. Empty if there is none.
  std::string exif;
};

/// Without `withPixels`, only the sizes are read.
Decoded decodeJpeg(std::string_view file, bool withPixels);
Decoded decodePng(std::string_view file, bool withPixels);

} // namespace weft::runtime
