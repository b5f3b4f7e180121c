#include "runtime/images/Codecs.h"

#include <array>
#include <cstdio>
// clang-format off: the second needs the first
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace weft::runtime {

namespace {

struct JpegLibrary : CodecLibrary {
  JpegLibrary()
      : CodecLibrary("libjpeg.so.62", "needs libjpeg, which Debian has as libjpeg62-turbo") {}

  // NOLINTBEGIN(readability-identifier-naming): these are the library's names
  WEFT_IMPORT(jpeg_std_error);
  WEFT_IMPORT(jpeg_CreateDecompress);
  WEFT_IMPORT(jpeg_destroy_decompress);
  WEFT_IMPORT(jpeg_mem_src);
  WEFT_IMPORT(jpeg_save_markers);
  WEFT_IMPORT(jpeg_read_header);
  WEFT_IMPORT(jpeg_start_decompress);
  WEFT_IMPORT(jpeg_read_scanlines);
  // NOLINTEND(readability-identifier-naming)
};

[[noreturn]] void refuseJpeg(j_common_ptr state) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  state->err->format_message(state, message.data());
  fail("is a damaged JPEG: {}", message.data());
}

/// After these warnings it would go on with grey. Cameras' files give others, and are whole.
void heedJpegWarning(j_common_ptr state, int level) {
  if (int code = state->err->msg_code;
      level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER))
    refuseJpeg(state);
}

/// Each scan passes over the whole image, however few bytes it has.
void limitScans(j_common_ptr state) {
  constexpr int kMostScans = 500;
  if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > kMostScans)
    fail("is a JPEG of more than {} scans, which is the limit", kMostScans);
}

/// Inks are stored inverted, as Photoshop began to do.
void convertInks(Image &image) {
  uint8_t *next = image.bytes.data();
  for (size_t start = 0; start < image.bytes.size(); start += 4)
    for (int channel = 0, light = image.bytes[start + 3]; channel < 3; ++channel)
      *next++ = light - ((255 - image.bytes[start + channel]) * light + 127) / 255;
  image.channels = 3;
  image.allocate();
}

} // namespace

Decoded decodeJpeg(std::string_view file, bool withPixels) {
  static const JpegLibrary kLibrary;
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{.progress_monitor = limitScans};
  jpeg_decompress_struct state{.err = kLibrary.jpeg_std_error(&errors)};
  errors.error_exit = refuseJpeg;
  errors.emit_message = heedJpegWarning;
  kLibrary.jpeg_CreateDecompress(&state, JPEG_LIB_VERSION, sizeof(state));
  std::unique_ptr<jpeg_decompress_struct, decltype(kLibrary.jpeg_destroy_decompress)> owner(
      &state, kLibrary.jpeg_destroy_decompress);
  state.progress = &progress;
  kLibrary.jpeg_mem_src(&state, reinterpret_cast<const unsigned char *>(file.data()), file.size());
  kLibrary.jpeg_save_markers(&state, JPEG_APP0 + 1, UINT16_MAX);
  kLibrary.jpeg_read_header(&state, TRUE);

  Decoded decoded{Image::ofSize(state.image_height, state.image_width, state.num_components), ""};
  if (state.out_color_space == JCS_UNKNOWN)
    fail("is a JPEG of {} channels, which is neither grey, RGB nor CMYK", state.num_components);
  if (!withPixels)
    return decoded;
  constexpr std::string_view kExif("Exif\0\0", 6);
  for (jpeg_saved_marker_ptr marker = state.marker_list; marker && decoded.exif.empty();
       marker = marker->next)
    if (std::string_view bytes(reinterpret_cast<const char *>(marker->data), marker->data_length);
        bytes.starts_with(kExif))
      decoded.exif = bytes.substr(kExif.size());
  kLibrary.jpeg_start_decompress(&state);
  Image &image = decoded.image.allocate();
  for (int row = 0; row < image.height; ++row) {
    uint8_t *line = image.at(row, 0);
    kLibrary.jpeg_read_scanlines(&state, &line, 1);
  }
  if (state.out_color_space == JCS_CMYK)
    convertInks(image);
  return decoded;
}

} // namespace weft::runtime
