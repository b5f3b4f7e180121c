#include "runtime/data/Spans.h"

#include "runtime/weights/Vocabulary.h"

namespace weft::runtime {
namespace {

struct EntityTag {
  char letter;
  std::string_view type;
  bool endsWithLetter = false;
};

bool isAmong(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// Empty for `O` too.
std::optional<EntityTag> parseTag(std::string_view text) {
  constexpr std::string_view kLetters = "BIMELSU";
  if (text.size() == 1 && isAmong(text[0], kLetters))
    return EntityTag{text[0], {}};
  if (text.size() > 2 && isAmong(text[0], kLetters) && text[1] == '-')
    return EntityTag{text[0], text.substr(2)};
  if (text.size() > 2 && isAmong(text.back(), kLetters) && text[text.size() - 2] == '-')
    return EntityTag{text.back(), text.substr(0, text.size() - 2), true};
  return std::nullopt;
}

} // namespace

bool isEntityTag(std::string_view text) { return text == "O" || parseTag(text); }

bool areEntityTags(const Vocabulary &labels) {
  int32_t tags = 0, typed = 0;
  for (int32_t row = 0; row < labels.size(); ++row)
    if (isEntityTag(labels.name(row))) {
      ++tags;
      typed += labels.name(row).size() > 1;
    }
  return tags == labels.size() || (typed > 0 && labels.find("O"));
}

std::vector<Span> findSpans(std::span<const std::string_view> tags) {
  std::vector<Span> spans;
  bool isOpen = false;
  for (size_t position = 0; position < tags.size(); ++position) {
    EntityTag tag = parseTag(tags[position]).value_or(EntityTag{'S', tags[position]});
    if (isOpen && isAmong(tag.letter, "IMEL") && spans.back().type == tag.type)
      spans.back().last = position;
    else if (tags[position] != "O")
      spans.push_back({position, position, tag.type});
    isOpen = isAmong(tag.letter, "BIM");
  }
  return spans;
}

TagScheme TagScheme::of(const Vocabulary &labels) {
  std::string seen;
  bool endsWithLetter = false;
  for (int32_t row = 0; row < labels.size(); ++row)
    if (std::optional<EntityTag> tag = parseTag(labels.name(row))) {
      seen += tag->letter;
      endsWithLetter |= tag->endsWithLetter;
    }
  auto has = [&](std::string_view letters) {
    return seen.find_first_of(letters) != std::string::npos;
  };
  TagScheme scheme = iob2();
  if (has("LU"))
    scheme.letters = "BILU";
  else if (has("S") || (has("B") && has("E")))
    scheme.letters = has("M") ? "BMES" : "BIES";
  else if (has("E"))
    scheme.letters = "IIEE";
  scheme.endsWithLetter = endsWithLetter;
  if (!isAmong(scheme.letters.back(), "SU"))
    scheme.known = &labels;
  return scheme;
}

std::string TagScheme::spell(char letter, std::string_view type) const {
  std::string own(1, letter), name(type);
  if (type.empty())
    return own;
  return endsWithLetter ? name + '-' + own : own + '-' + name;
}

void TagScheme::respell(std::vector<std::string> &tags) const {
  const std::vector<std::string> given = tags;
  for (const Span &span : findSpans(std::vector<std::string_view>(given.begin(), given.end())))
    for (size_t word = span.first; word <= span.last; ++word) {
      bool begins = word == span.first, ends = word == span.last;
      tags[word] = spell(letters[begins ? 3 * ends : 1 + ends], span.type);
      // Weights that were trained on IOB1 or IOE1 may know only the inside of a type.
      if (known && !known->find(tags[word]) && known->find(spell('I', span.type)))
        tags[word] = spell('I', span.type);
    }
}

} // namespace weft::runtime
