#include "runtime/weights/Vocabulary.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"

#include <utf8proc.h>

namespace weft::runtime {
namespace {

struct SpecialRow {
  Vocabulary::Special special;
  const char *key, *name;
};

constexpr std::array kSpecialRows = {SpecialRow{Vocabulary::Special::Unknown, "unknown", "<unk>"},
                                     SpecialRow{Vocabulary::Special::Mask, "mask", "<mask>"}};

/// An accent is the same whether it is saved within its letter or after it.
std::string composed(const std::string &name) {
  if (std::ranges::all_of(name, [](unsigned char byte) { return byte < 0x80; }))
    return name;
  uint8_t *text = nullptr;
  ptrdiff_t size = utf8proc_map(reinterpret_cast<const uint8_t *>(name.data()), std::ssize(name),
                                &text, utf8proc_option_t{UTF8PROC_COMPOSE});
  std::unique_ptr<uint8_t, decltype(&std::free)> owner(text, std::free);
  return size < 0 ? name : std::string(text, text + size);
}

/// Empty unless `json` is what `toJson` gives.
Vocabulary parseVocabulary(const Json &json) {
  if (!json.contains("names") || !json["names"].is_array())
    return {};
  Vocabulary vocabulary;
  for (const Json &name : json["names"]) {
    int32_t row = vocabulary.size();
    const auto *special = std::ranges::find_if(kSpecialRows, [&](const SpecialRow &candidate) {
      return json.contains(candidate.key) && json[candidate.key] == row;
    });
    if (special != kSpecialRows.end())
      vocabulary.add(special->special);
    else if (!name.is_string() || vocabulary.add(name.get<std::string>()) != row)
      return {};
  }
  return vocabulary;
}

Json toJson(const Vocabulary &vocabulary) {
  Json json;
  for (const SpecialRow &special : kSpecialRows)
    if (std::optional<int32_t> row = vocabulary.find(special.special))
      json[special.key] = *row;
  for (int32_t row = 0; row < vocabulary.size(); ++row)
    json["names"].push_back(vocabulary.name(row));
  return json;
}

} // namespace

std::optional<int32_t> Vocabulary::find(const std::string &name) const {
  auto found = rows.find(composed(name));
  return found == rows.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int32_t> Vocabulary::find(Special special) const {
  auto found = specialRows.find(special);
  return found == specialRows.end() ? std::nullopt : std::optional(found->second);
}

int32_t Vocabulary::add(const std::string &name) {
  auto [entry, isNew] = rows.try_emplace(composed(name), size());
  if (isNew)
    names.push_back(name);
  return entry->second;
}

int32_t Vocabulary::add(Special special) {
  auto [entry, isNew] = specialRows.try_emplace(special, size());
  if (isNew)
    names.emplace_back(std::ranges::find(kSpecialRows, special, &SpecialRow::special)->name);
  return entry->second;
}

Vocabularies readVocabularies(const Path &folder) {
  Path path = folder / kVocabulariesFile;
  if (!isFolder(folder) || !isPresent(path))
    return {};
  Json json = readVersionedJson(path);
  if (!json["dims"].is_object())
    fail("{}: expected an object in 'dims'", path.string());
  Vocabularies vocabularies;
  for (const auto &[dim, entry] : json["dims"].items()) {
    vocabularies[dim] = parseVocabulary(entry);
    if (vocabularies[dim].size() == 0)
      fail("{}: expected a list of different names for '{}'", path.string(), dim);
  }
  return vocabularies;
}

void writeVocabularies(const Path &folder, const Vocabularies &vocabularies) {
  if (vocabularies.empty())
    return;
  Json json;
  for (const auto &[dim, vocabulary] : vocabularies)
    json["dims"][dim] = toJson(vocabulary);
  writeVersionedJson(folder / kVocabulariesFile, std::move(json));
}

void setLearnedSizes(Session &session, const Vocabularies &vocabularies) {
  for (DimId id = 0; id < std::ssize(session.manifest().dims); ++id) {
    const Dim &dim = session.manifest().dims[id];
    auto found = vocabularies.find(dim.name);
    if (dim.kind != Dim::Kind::Learned || found == vocabularies.end())
      continue;
    if (dim.size != 0 && dim.size != found->second.size())
      fail("'{}' has size {}, but its vocabulary has {} names", dim.name, dim.size,
           found->second.size());
    session.setLearnedSize(id, found->second.size());
    session.findPositions(id, [&](const std::string &name) { return found->second.find(name); });
  }
}

} // namespace weft::runtime
