#pragma once

#include "runtime/generate/Generator.h"

#include <list>

namespace weft::runtime {

/// A prompt is read in chunks of so many tokens from its start, and only whole ones are shared. So
/// its KV cache is rounded alike, whoever read it and whatever else was served.
inline constexpr size_t kChunkTokens = 128;

/// A prompt, and how much of it has rows in the KV cache under `id`.
struct Reading {
  int64_t id = 0;
  std::vector<int32_t> tokens;
  /// Those that may change the rows.
  OptionTexts options;
  size_t read = 0;

  /// How many of the first `most` tokens are in whole chunks that this has read.
  size_t commonWith(const Reading &other, size_t most) const;
};

/// Without those that only choose among the logits.
OptionTexts optionsOfReading(OptionTexts all);

/// Whether a prompt can be read in chunks: each token adds a row to every memory, and that row
/// depends neither on later tokens nor on how tokens are drawn. It runs the task to see.
bool readsCausally(TextTask &run, const Generator &generator);

/// The finished prompts whose rows are kept, within a size.
class PrefixCache {
public:
  explicit PrefixCache(size_t mostBytes) : mostBytes(mostBytes) {}

  /// `reading` has only whole chunks. Returns the ids that are not kept, which may include its own.
  std::vector<int64_t> add(Reading reading, size_t bytes);
  /// The one that has most in common with the first `most` tokens, or null.
  const Reading *find(const Reading &wanted, size_t most);
  size_t bytes() const;

private:
  size_t mostBytes;
  /// With their bytes, and the last that was used first.
  std::list<std::pair<Reading, size_t>> entries;
};

} // namespace weft::runtime
