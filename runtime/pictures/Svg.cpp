#include "runtime/pictures/Svg.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"

#include <utf8proc.h>

namespace weft::runtime {

/// Text that XML can hold. It forbids control characters and the last two of the first plane.
static std::string escaped(std::string_view text) {
  std::string safe = printable(text), xml;
  for (std::string_view rest = safe; !rest.empty();) {
    std::string_view before = rest;
    int32_t character = takeCharacter(rest);
    if (character == '<' || character == '>' || character == '&')
      xml += character == '&' ? "&amp;" : character == '<' ? "&lt;" : "&gt;";
    else if (character == 0xfffe || character == 0xffff)
      xml += "\ufffd";
    else
      xml += before.substr(0, before.size() - rest.size());
  }
  return xml;
}

int64_t Svg::columnsOf(std::string_view text) {
  std::string safe = printable(text);
  int64_t columns = 0;
  for (std::string_view rest = safe; !rest.empty();)
    columns += utf8proc_charwidth(takeCharacter(rest));
  return columns;
}

void Svg::addText(int64_t x, int64_t y, std::string_view text, const Style &style) {
  if (text.empty())
    return;
  appendFormatted(body, R"(<text x="{}" y="{}" font-size="{}" fill="{}")", x, y, style.size,
                  style.colour);
  if (style.anchor != Anchor::Middle)
    appendFormatted(body, R"( text-anchor="{}")", style.anchor == Anchor::Start ? "start" : "end");
  if (style.upright)
    appendFormatted(body, " transform=\"rotate(-90 {} {})\"", x, y);
  appendFormatted(body, ">{}</text>\n", escaped(text));
}

void Svg::addLine(std::string_view path, std::string_view colour) {
  appendFormatted(body,
                  R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.3"/>)"
                  "\n",
                  path, colour);
}

void Svg::addShape(std::string_view path, std::string_view colour) {
  appendFormatted(body, "<path d=\"{}\" fill=\"{}\"/>\n", path, colour);
}

std::string Svg::finish(int64_t width, int64_t height) const {
  return formatted(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" )"
                   R"(viewBox="0 0 {0} {1}" font-family="monospace" text-anchor="middle">)"
                   "\n"
                   R"(<rect width="{0}" height="{1}" fill="white"/>)"
                   "\n{2}</svg>\n",
                   width, height, body);
}

} // namespace weft::runtime
