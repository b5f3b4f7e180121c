#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace weft::runtime {

/// A named entity, by the positions of its words.
struct Span {
  size_t first = 0, last = 0;
  std::string_view type;

  auto operator<=>(const Span &) const = default;
};

/// `O`, or one of `B I E S`, a hyphen and a type.
bool isEntityTag(std::string_view text);

/// The spans of entity tags, in IOB1, IOB2 or BIOES. As conlleval reads them, `I` and `E` begin a
/// span where there is none of their type to go on.
std::vector<Span> findSpans(std::span<const std::string_view> tags);

} // namespace weft::runtime
