#pragma once

#include "runtime/support/Files.h"

#include <array>
#include <map>
#include <memory>

namespace weft::runtime {

/// A tokenizer as a weights folder holds it. Copying one to another folder needs no more than this.
class StoredTokenizer {
public:
  /// The contents of the files that hold it in a weights folder, by their names.
  using Files = std::map<std::string, std::string, std::less<>>;
  static constexpr const char *kSentencePieceFile = "tokenizer.model",
                              *kJsonFile = "tokenizer.json",
                              *kCleanupFile = "tokenizer_cleanup.json",
                              *kTokensFile = "tokenizer_tokens.json";
  static constexpr std::array kStoredFiles = {kSentencePieceFile, kJsonFile, kCleanupFile,
                                              kTokensFile};

  explicit StoredTokenizer(Files files) : stored(std::move(files)) {}
  /// The file in `folder` that has the vocabulary. Empty if there is none.
  static Path mainFileIn(const Path &folder);
  /// Null if `folder` has none.
  static std::shared_ptr<const StoredTokenizer> readIn(const Path &folder);
  void saveIn(const Path &folder) const;

  const Files &files() const { return stored; }

private:
  Files stored;
};

} // namespace weft::runtime
