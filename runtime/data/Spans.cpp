#include "runtime/data/Spans.h"

namespace weft::runtime {

bool isEntityTag(std::string_view text) {
  return text == "O" || (text.size() > 2 && text.find_first_of("BIES") == 0 && text[1] == '-');
}

std::vector<Span> findSpans(std::span<const std::string_view> tags) {
  std::vector<Span> spans;
  bool isOpen = false;
  for (size_t position = 0; position < tags.size(); ++position) {
    std::string_view tag = tags[position];
    if (isOpen && (tag[0] == 'I' || tag[0] == 'E') && spans.back().type == tag.substr(2))
      spans.back().last = position;
    else if (tag != "O")
      spans.push_back({position, position, tag.substr(2)});
    isOpen = tag[0] == 'B' || tag[0] == 'I';
  }
  return spans;
}

} // namespace weft::runtime
