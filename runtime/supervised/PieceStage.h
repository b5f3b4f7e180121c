#pragma once

#include "runtime/data/ExampleSpool.h"
#include "runtime/stages/Layout.h"
#include "runtime/tokens/UnknownTexts.h"

namespace weft::runtime {

/// What the stages of `supervised.weft` share.
class PieceStage {
public:
  /// `scalars` says of each of the stage's results whether it is one.
  PieceStage(const Manifest &manifest, const Stage &stage, DataOptions options,
             std::initializer_list<bool> scalars);

  /// Training shuffles its first epoch too, since labelled files are often sorted by label.
  std::unique_ptr<ExampleSpool> makeSpool() const;
  /// The legend of a stage whose last result holds positions of its dimension `argument`.
  ExampleSpool::Legend makeLegend(const std::string &argument, bool isOnePerExample) const;
  std::shared_ptr<const Vocabulary> storedLabels(const std::string &argument) const;
  /// Says that `tooLong` of `things` were `treated`, if any were, and counts the unknown texts.
  void noticeLong(std::string_view things, std::string_view treated) const;

  const Manifest &manifest;
  const Stage &stage;
  const DataOptions options;
  const Tokenizer &tokenizer;
  const Layout layout;
  std::vector<FieldSlot> slots;
  int64_t tooLong = 0;
  UnknownTexts unknowns;
};

constexpr StageKind pieceStageKind(std::string_view name, size_t results,
                                   decltype(StageKind::open) open) {
  return {
      .name = name, .results = results, .open = open, .needsTokenizer = true, .readsJson = true};
}

} // namespace weft::runtime
