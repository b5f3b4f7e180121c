#pragma once

#include "runtime/stages/Stages.h"

namespace weft::runtime {

using Ids = std::vector<int32_t>;

/// One or two texts among their special tokens.
struct Sequence {
  Ids tokens, segments;
  /// The position of cls, or the last if there is none.
  int32_t pooled = 0;
  /// The position of the first token of A.
  int32_t firstOfA = 0;
};

/// A stage's `layout` and `length`, such as "cls:0 A:0 sep:0 B:1 sep:1" and 128. An empty
/// layout is the tokenizer's own, for one text.
class Layout {
public:
  /// Refuses a tokenizer or a length that the model cannot take.
  Layout(const Manifest &manifest, const Stage &stage, const Tokenizer &tokenizer);

  int length() const { return most; }
  bool hasB() const { return forPair.size() > forOne.size(); }
  /// How many tokens of text fit beside the special tokens. Refuses a pair if the layout has no B.
  size_t room(bool isPair) const;
  /// The most tokens that B may have, up to `wanted`, if A has `sizeOfA`. A may need half the room.
  size_t roomForB(size_t wanted, size_t sizeOfA) const;
  /// The texts must fit.
  Sequence arrange(std::span<const int32_t> a, const std::optional<Ids> &b = std::nullopt) const;

private:
  struct Item {
    enum class Kind : uint8_t { A, B, Pooled, Marker };

    Kind kind = Kind::Marker;
    int32_t token = 0, segment = 0;
  };

  Item parseItem(const std::string &word, const Tokenizer &tokenizer) const;
  void takeTemplate(const Tokenizer &tokenizer);
  void checkItems() const;
  void checkSizes(const Manifest &manifest, const Stage &stage, const Tokenizer &tokenizer) const;
  std::vector<Item> withoutB() const;

  std::string stageName, spelling;
  int most;
  std::vector<Item> forPair, forOne;
};

/// The tokenizer of `options`. Refuses to go without.
const Tokenizer &requireTokenizer(const Stage &stage, const DataOptions &options);

} // namespace weft::runtime
