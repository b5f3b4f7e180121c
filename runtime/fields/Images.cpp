#include "runtime/fields/FieldCodec.h"
#include "runtime/images/Resize.h"
#include "runtime/io/Base64.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Output.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace weft::runtime {
namespace {

/// An image until its batch is made: a file's path, a file's bytes, or pixels.
struct StoredImage {
  enum class Kind : uint8_t { FileName, FileBytes, Pixels };

  Kind kind = Kind::FileName;
  std::string_view bytes;
  int32_t height = 0, width = 0, channels = 0;

  std::vector<int32_t> toCodes() const {
    std::vector<int32_t> codes = {static_cast<int32_t>(kind), static_cast<int32_t>(bytes.size()),
                                  height, width, channels};
    codes.resize(kHead + (bytes.size() + sizeof(int32_t) - 1) / sizeof(int32_t));
    bytes.copy(reinterpret_cast<char *>(codes.data() + kHead), bytes.size());
    return codes;
  }

  static StoredImage ofCodes(std::span<const int32_t> codes) {
    return {static_cast<Kind>(codes[0]),
            {reinterpret_cast<const char *>(codes.data() + kHead), static_cast<size_t>(codes[1])},
            codes[2],
            codes[3],
            codes[4]};
  }

  static constexpr size_t kHead = 5;
};

/// Its codes are a digest of the image and then a `StoredImage`.
class ImageField : public FieldCodec {
public:
  ImageField(const Stage &stage, FieldContext &context)
      : FieldCodec(stage, context, Column::Role::Image, {false}),
        down(context.dimOf(stage, "down")), across(context.dimOf(stage, "across")),
        channels(static_cast<int>(context.dimOf(stage, "colour").size)),
        shorter(countArgument(stage, "shorter", 0)),
        crops(choiceArgument(stage, "fit", std::to_array<std::string_view>({"crop", "stretch"})) ==
              0),
        filter(static_cast<Filter>(choiceArgument(stage, "filter", kFilterNames))) {
    slots.push_back(slots.front());
    double shade = std::visit(
        [](const auto &value) -> double {
          if constexpr (std::is_arithmetic_v<std::decay_t<decltype(value)>>)
            return static_cast<double>(value);
          return -1;
        },
        stage.constants.at("background"));
    if (shade < 0 || shade > 1)
      fail("stage '{}': 'background' must be from 0 to 1", stage.name);
    background = static_cast<uint8_t>(std::lround(shade * UINT8_MAX));
    if (channels != 1 && channels != 3)
      fail("stage '{}': its colours must be a dimension of size 1 or 3", stage.name);
    if (down.kind != across.kind || down.kind == Dim::Kind::Learned)
      fail("stage '{}': '{}' and '{}' must both have fixed sizes, or both have none", stage.name,
           down.name, across.name);
    if (isFixed() && shorter > 0 && (!crops || shorter < std::min(down.size, across.size)))
      fail("stage '{}': 'shorter' is for the fit \"crop\", and is at least the crop's own shorter "
           "side",
           stage.name);
  }

  bool encode(Row row, std::vector<std::vector<int32_t>> &codes) override {
    std::string held;
    StoredImage image = locate(row[0], held);
    try {
      std::optional<MappedFile> file;
      std::string_view bytes = open(image, file);
      if (image.kind != StoredImage::Kind::Pixels)
        named(image, [&] { checkImage(bytes); });
      codes.insert(codes.end(), {digestOf(bytes), image.toCodes()});
    } catch (const UserError &error) {
      if (row[0].shape().areFiles)
        throw;
      row[0].refuse(error.what());
    }
    return true;
  }

  uint64_t hash(uint64_t all, Codes codes) const override {
    return FieldCodec::hash(all, codes.first(1));
  }
  bool isCostly() const override { return true; }

  void expand(Codes codes, Batch &batch, Unseen &) const override {
    try {
      Image image = load(StoredImage::ofCodes(codes[1]));
      std::ranges::transform(image.bytes,
                             batch.fields[slots.front().name]
                                 .add(std::array{image.height, image.width, channels})
                                 .begin(),
                             [](uint8_t byte) {
                               return std::bit_cast<int32_t>(static_cast<float>(byte) / UINT8_MAX);
                             });
    } catch (const UserError &error) {
      if (batch.places.back().line == 0)
        throw;
      fail("{}: column '{}': {}", batch.places.back().text(), columns[0].wanted(), error.what());
    }
  }

private:
  bool isFixed() const { return down.kind == Dim::Kind::Fixed; }

  /// Begins the messages of `work` with what they are about.
  static void named(const StoredImage &image, const std::function<void()> &work) {
    try {
      work();
    } catch (const UserError &error) {
      fail("{} {}",
           image.kind == StoredImage::Kind::FileName ? std::string(image.bytes) + ":" : "the image",
           error.what());
    }
  }

  static std::string_view open(const StoredImage &image, std::optional<MappedFile> &file) {
    return image.kind == StoredImage::Kind::FileName ? file.emplace(Path(image.bytes)).bytes()
                                                     : image.bytes;
  }

  /// Of its size and its ends, so that opening the data does not read all of it.
  static std::vector<int32_t> digestOf(std::string_view bytes) {
    constexpr size_t kEndBytes = 4096;
    uint64_t digest = bytes.size();
    for (std::string_view end : {bytes.substr(0, kEndBytes),
                                 bytes.substr(bytes.size() - std::min(bytes.size(), kEndBytes))})
      for (char digit : checksumOf(end))
        digest = combineHash(digest, digit);
    return {static_cast<int32_t>(digest), static_cast<int32_t>(digest >> 32)};
  }

  /// The result's bytes lie in `held`.
  StoredImage locate(const Cell &cell, std::string &held) const {
    if (cell.value().is_array())
      return pixelsIn(cell, held);
    if (cell.shape().areFiles)
      return {StoredImage::Kind::FileName, held = cell.value()};
    // Hugging Face's datasets have both keys, and one may be null.
    const Json *value =
        cell.value().is_object() ? findMember(cell.value(), {"bytes", "path"}) : &cell.value();
    if (!value || !value->is_string())
      cell.refuseAsNot("an image's path, its bytes or its pixels");
    held = trimmedCell(value->get_ref<const std::string &>());
    constexpr std::string_view kEncoding = ";base64,";
    if (size_t start = held.find(kEncoding);
        held.starts_with("data:") && start != std::string::npos) {
      std::optional<std::string> bytes =
          decodeBase64(std::string_view(held).substr(start + kEncoding.size()));
      if (!bytes)
        cell.refuse("its data is not base64");
      return {StoredImage::Kind::FileBytes, held = std::move(*bytes)};
    }
    if (context.options.isForeign)
      cell.refuse("a server opens no file; send the image as a data: URL, or as rows of pixels");
    std::error_code absent;
    if (Path beside = Path(*cell.place().file).parent_path() / held;
        is_regular_file(beside, absent))
      held = beside;
    else if (!is_regular_file(Path(held), absent))
      cell.refuse(
          formatted("there is no file '{:.200}' beside the table or in the working folder", held));
    return {StoredImage::Kind::FileName, held};
  }

  static StoredImage pixelsIn(const Cell &cell, std::string &held) {
    std::vector<size_t> shape;
    for (const Json *first = &cell.value(); first->is_array() && !first->empty();
         first = &first->front())
      shape.push_back(first->size());
    auto expect = [&](bool holds) {
      if (!holds)
        cell.refuseAsNot(
            "rows of pixels, each a whole number from 0 to 255 or a list of up to four");
    };
    expect(shape.size() == 2 || (shape.size() == 3 && shape[2] <= 4));
    std::function<void(const Json &, size_t)> add = [&](const Json &value, size_t axis) {
      if (axis == shape.size()) {
        expect(value.is_number_integer() && value >= 0 && value <= UINT8_MAX);
        held += static_cast<char>(value.get<int>());
        return;
      }
      expect(value.is_array() && value.size() == shape[axis]);
      for (const Json &item : value)
        add(item, axis + 1);
    };
    add(cell.value(), 0);
    shape.resize(3, 1);
    return {StoredImage::Kind::Pixels, held, static_cast<int32_t>(shape[0]),
            static_cast<int32_t>(shape[1]), static_cast<int32_t>(shape[2])};
  }

  Image load(const StoredImage &stored) const {
    std::optional<MappedFile> file;
    std::string_view bytes = open(stored, file);
    Image image{stored.height, stored.width, stored.channels};
    named(stored, [&] {
      if (stored.kind == StoredImage::Kind::Pixels)
        image.bytes.assign(bytes.begin(), bytes.end());
      else
        image = decodeImage(bytes);
      image = fitted(withChannels(std::move(image), channels, background));
    });
    return image;
  }

  /// The sizes and the rounding of the centre are torchvision's.
  Image fitted(Image image) const {
    int64_t height = image.height, width = image.width, side = std::min(height, width);
    if (!isFixed() && shorter == 0)
      return image;
    if (isFixed() && !crops) {
      height = down.size;
      width = across.size;
    } else if (shorter > 0 && (!isFixed() || (height * shorter / side >= down.size &&
                                              width * shorter / side >= across.size))) {
      height = height * shorter / side;
      width = width * shorter / side;
    } else if (height * across.size > width * down.size) {
      height = height * across.size / std::exchange(width, across.size);
    } else {
      width = width * down.size / std::exchange(height, down.size);
    }
    Image kept = isFixed() ? Image::ofSize(down.size, across.size, channels)
                           : Image::ofSize(height, width, channels);
    auto centred = [](int64_t size, int count) {
      return Stretch{size, std::llrint(static_cast<double>(size - count) / 2), count};
    };
    return resized(image, centred(height, kept.height), centred(width, kept.width), filter);
  }

  Dim down, across;
  int channels, shorter;
  bool crops;
  Filter filter;
  uint8_t background = 0;
};

} // namespace

const StageKind kImageFieldStage = fieldKind<ImageField>("image_field", 1);

} // namespace weft::runtime
