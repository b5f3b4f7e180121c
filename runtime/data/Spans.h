#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::runtime {

class Vocabulary;

/// A named entity, by the positions of its words.
struct Span {
  size_t first = 0, last = 0;
  std::string_view type;

  auto operator<=>(const Span &) const = default;
};

/// `O`, or a letter for the word's place in its span: `B`, `I` or `M`, `E` or `L`, `S` or `U`. A
/// hyphen may join a type to either side of the letter.
bool isEntityTag(std::string_view text);
/// Whether these labels mark spans. A checkpoint's may have a few others among them, such as `X`.
bool areEntityTags(const Vocabulary &labels);

/// The spans of tags in any scheme. As conlleval reads them, `I` and `E` begin a span where there
/// is none of their type to go on. A word with another label is a span of that type.
std::vector<Span> findSpans(std::span<const std::string_view> tags);

/// A way to spell spans as tags.
class TagScheme {
public:
  static TagScheme bioes() { return TagScheme("BIES"); }
  static TagScheme iob2() { return TagScheme("BIIB"); }
  /// The one that `labels` are in. They must outlive it.
  static TagScheme of(const Vocabulary &labels);

  /// Spells entity tags of any scheme in this one.
  void respell(std::vector<std::string> &tags) const;

private:
  explicit TagScheme(std::string letters) : letters(std::move(letters)) {}

  std::string spell(char letter, std::string_view type) const;

  /// For a span's first word, those inside it, its last, and a word that is a span alone.
  std::string letters;
  bool endsWithLetter = false;
  /// Set for a scheme in which a type may have only `I`.
  const Vocabulary *known = nullptr;
};

} // namespace weft::runtime
