#pragma once

#include "runtime/tokens/Pattern.h"
#include "runtime/tokens/WordCutter.h"

namespace weft::runtime {

/// The `pre_tokenizer` of a `tokenizer.json`: how a text falls into the words that no token
/// crosses.
class PreTokenizer {
public:
  /// `description` may be null.
  PreTokenizer(const Component &description, const std::string &file);

  /// Whether the model's tokens are of bytes, and not of characters.
  bool isByteLevel() const { return endsInBytes; }
  /// Has `cutter` cut each word. `isFirst` says that nothing comes before `text`.
  std::vector<Piece> cut(std::string_view text, bool isFirst, const WordCutter &cutter) const;

  /// What becomes of a pattern's matches.
  enum class Behavior : uint8_t {
    Removed,
    Isolated,
    MergedWithPrevious,
    MergedWithNext,
    Contiguous
  };

private:
  /// With a pattern it splits. Otherwise it writes spaces as `mark`, and may put one in front.
  struct Step {
    enum class Prepend : uint8_t { Never, First, Always };

    std::optional<Pattern> pattern = {};
    Behavior behavior = Behavior::Isolated;
    bool isInverted = false;
    std::string mark = {};
    Prepend prepend = Prepend::Never;
  };

  void add(const Component &description, const std::string &file);
  void addMetaspace(const Component &description, const std::string &file);
  /// These append tokens whose offsets count from the start of `text`.
  void run(std::span<const Step> rest, std::string_view text, bool isFirst,
           const WordCutter &cutter, std::vector<Piece> &pieces) const;
  void runMarking(std::span<const Step> rest, std::string_view text, bool isFirst,
                  const WordCutter &cutter, std::vector<Piece> &pieces) const;

  std::vector<Step> steps;
  bool endsInBytes = false;
};

} // namespace weft::runtime
