#include "runtime/tokens/Spelling.h"

#include "runtime/io/Lines.h"
#include "runtime/tokens/WordCutter.h"

#include <charconv>

namespace weft::runtime {

Spelling::Spelling(const Component &decoder, bool isByteLevel, std::string prefix)
    : prefix(std::move(prefix)), isByteLevel(isByteLevel) {
  if (decoder.isNull())
    stripsFirst = joinsWithSpaces = !isByteLevel;
  else
    add(decoder);
}

void Spelling::add(const Component &decoder) {
  std::string type = decoder.type();
  if (type == "Sequence") {
    for (const Component &step : decoder.children("decoders"))
      add(step);
  } else if (type == "Fuse" || (type == "ByteLevel" && isByteLevel)) {
    isFused = true;
  } else if (type == "WordPiece" && !isByteLevel) {
    decoder.expect("prefix", prefix);
    stripsFirst = joinsWithSpaces = true;
    closesPunctuation = decoder.get("cleanup", true);
  } else if (type == "Metaspace") {
    replacements.emplace_back(decoder.get<std::string>("replacement", ""), " ");
    stripsFirst = prependSchemeOf(decoder) != "never";
  } else if (type == "Replace") {
    replacements.emplace_back(decoder.child("pattern").get<std::string>("String", ""),
                              decoder.get<std::string>("content", ""));
  } else if (type == "ByteFallback") {
    hasByteTokens = true;
  } else if (type == "Strip" && isFused) {
    decoder.expect("content", " ");
    decoder.expect("start", 1);
    decoder.expect("stop", 0);
    stripsFirst = true;
  } else {
    decoder.refuseType();
  }
  if (!replacements.empty() && replacements.back().first.empty())
    decoder.refuse(type == "Replace" ? "pattern" : "replacement");
}

std::string Spelling::spell(const std::string &name, bool isAdded) const {
  if (isByteLevel)
    return isAdded ? name : bytesOfPiece(name);
  if (uint8_t byte = 0; hasByteTokens && name.size() == nameOfByte(0).size() &&
                        std::from_chars(&name[3], &name[5], byte, 16).ec == std::errc() &&
                        name == nameOfByte(byte))
    return {static_cast<char>(byte)};
  if (!prefix.empty() && name.starts_with(prefix))
    return name.substr(prefix.size());
  std::string text = joinsWithSpaces && name != "\n" ? " " + name : name;
  for (const auto &[sought, replacement] : replacements)
    text = withEach(std::move(text), sought, replacement);
  return text;
}

std::string Spelling::write(std::string spelled, bool isFirst) const {
  constexpr std::array kClosing = {" .", " ?", " !", " ,", " n't", " 'm", " 's", " 've", " 're"};
  bool closesUp = closesPunctuation && std::ranges::any_of(kClosing, [&](const char *start) {
                    return spelled.starts_with(start);
                  });
  if (spelled.starts_with(' ') && ((isFirst && stripsFirst) || closesUp))
    spelled.erase(0, 1);
  return spelled;
}

} // namespace weft::runtime
