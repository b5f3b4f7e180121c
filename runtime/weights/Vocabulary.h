#pragma once

#include "runtime/session/Session.h"
#include "runtime/support/Files.h"

#include <unordered_map>

namespace weft::runtime {

inline constexpr std::string_view kVocabulariesFile = "vocabularies.json";

/// The names of the positions of a learned dimension.
class Vocabulary {
public:
  /// Rows that no text spells.
  enum class Special : uint8_t { Unknown, Mask };

  int32_t size() const { return static_cast<int32_t>(names.size()); }
  /// A special row is named `<unk>` or `<mask>`, though `find` never gives it.
  const std::string &name(int32_t row) const { return names[row]; }
  std::optional<int32_t> find(const std::string &name) const;
  std::optional<int32_t> find(Special special) const;

  /// Each returns the row, which is a new last one unless it was there before.
  int32_t add(const std::string &name);
  int32_t add(Special special);

private:
  std::vector<std::string> names;
  std::unordered_map<std::string, int32_t> rows;
  std::map<Special, int32_t> specialRows;
};

/// By the names of their dimensions.
using Vocabularies = std::map<std::string, Vocabulary>;

/// Those stored in a weights folder, if any.
Vocabularies readVocabularies(const Path &folder);
/// Writes nothing if there are none.
void writeVocabularies(const Path &folder, const Vocabularies &vocabularies);

/// Sizes the learned dimensions that have a vocabulary. Refuses one that has another size already.
void setLearnedSizes(Session &session, const Vocabularies &vocabularies);

} // namespace weft::runtime
