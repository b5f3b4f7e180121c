#include "runtime/images/Codecs.h"

#include <png.h>

namespace weft::runtime {

namespace {

struct PngLibrary : CodecLibrary {
  PngLibrary() : CodecLibrary("libpng16.so.16", "needs libpng, which Debian has as libpng16-16") {}

  // NOLINTBEGIN(readability-identifier-naming): these are the library's names
  WEFT_IMPORT(png_create_read_struct);
  WEFT_IMPORT(png_create_info_struct);
  WEFT_IMPORT(png_destroy_read_struct);
  WEFT_IMPORT(png_set_read_fn);
  WEFT_IMPORT(png_get_io_ptr);
  WEFT_IMPORT(png_read_info);
  WEFT_IMPORT(png_get_image_height);
  WEFT_IMPORT(png_get_image_width);
  WEFT_IMPORT(png_get_channels);
  WEFT_IMPORT(png_get_eXIf_1);
  WEFT_IMPORT(png_set_expand);
  WEFT_IMPORT(png_set_strip_16);
  WEFT_IMPORT(png_set_interlace_handling);
  WEFT_IMPORT(png_read_update_info);
  WEFT_IMPORT(png_read_row);
  WEFT_IMPORT(png_read_end);
  // NOLINTEND(readability-identifier-naming)
};

const PngLibrary &libpng() {
  static const PngLibrary kLibrary;
  return kLibrary;
}

void readPngBytes(png_structp state, png_bytep bytes, size_t count) {
  auto &rest = *static_cast<std::string_view *>(libpng().png_get_io_ptr(state));
  if (count > rest.size())
    fail("is a PNG that is cut off");
  rest.remove_prefix(rest.copy(reinterpret_cast<char *>(bytes), count));
}

struct PngReader {
  ~PngReader() { libpng().png_destroy_read_struct(&state, &info, nullptr); }

  png_structp state = libpng().png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp, png_const_charp cause) { fail("is a damaged PNG: {}", cause); },
      [](png_structp, png_const_charp) {});
  png_infop info = libpng().png_create_info_struct(state);
};

} // namespace

Decoded decodePng(std::string_view file, bool withPixels) {
  const PngLibrary &png = libpng();
  PngReader reader;
  auto [state, info] = std::pair(reader.state, reader.info);
  png.png_set_read_fn(state, &file, readPngBytes);
  png.png_read_info(state, info);
  Decoded decoded{
      Image::ofSize(png.png_get_image_height(state, info), png.png_get_image_width(state, info), 0),
      ""};
  if (!withPixels)
    return decoded;

  png.png_set_expand(state);
  png.png_set_strip_16(state);
  int passes = png.png_set_interlace_handling(state);
  png.png_read_update_info(state, info);
  decoded.image.channels = png.png_get_channels(state, info);
  Image &image = decoded.image.allocate();
  while (passes-- > 0)
    for (int row = 0; row < image.height; ++row)
      png.png_read_row(state, image.at(row, 0), nullptr);
  png.png_read_end(state, info);
  png_uint_32 count = 0;
  if (png_bytep exif = nullptr; png.png_get_eXIf_1(state, info, &count, &exif) != 0)
    decoded.exif.assign(exif, exif + count);
  return decoded;
}

} // namespace weft::runtime
