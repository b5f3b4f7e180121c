#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::runtime {

/// A picture on a white ground, in pixels. Its font has a fixed pitch, since nothing else tells how
/// wide a text will be.
class Svg {
public:
  enum class Anchor : uint8_t { Start, Middle, End };
  struct Style {
    int64_t size = 12;
    std::string_view colour = "black";
    Anchor anchor = Anchor::Middle;
    /// It reads upwards.
    bool upright = false;
  };

  static constexpr std::string_view kInk = "#2f5d8a";
  /// Of a character of the usual size.
  static constexpr int64_t kPitch = 8;

  /// How many characters wide a text is drawn.
  static int64_t columnsOf(std::string_view text);

  /// Any bytes may be given.
  void addText(int64_t x, int64_t y, std::string_view text, const Style &style);
  void addLine(std::string_view path, std::string_view colour);
  void addShape(std::string_view path, std::string_view colour);

  std::string finish(int64_t width, int64_t height) const;

private:
  std::string body;
};

} // namespace weft::runtime
