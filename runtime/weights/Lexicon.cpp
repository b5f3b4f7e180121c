#include "runtime/weights/Lexicon.h"

#include "runtime/support/Output.h"

namespace weft::runtime {

static std::string checksumKey(const std::string &file) { return "checksum/" + file; }

Metadata Lexicon::checksums() const {
  Metadata record;
  if (tokenizer)
    for (const auto &[name, contents] : tokenizer->files())
      record[checksumKey(name)] = checksumOf(contents);
  return record;
}

void Lexicon::checkTokenizerIn(const Path &folder, const Metadata &earlier) const {
  if (!tokenizer)
    return;
  for (const char *name : StoredTokenizer::kStoredFiles) {
    auto own = tokenizer->files().find(name);
    auto recorded = earlier.find(checksumKey(name));
    checkOutput(folder / name,
                {"a file of the tokenizer in use", [&](std::string_view contents) {
                   return (own != tokenizer->files().end() && own->second == contents) ||
                          (recorded != earlier.end() && recorded->second == checksumOf(contents));
                 }});
  }
}

void Lexicon::saveIn(const Path &folder) const {
  if (tokenizer)
    tokenizer->saveIn(folder);
  if (vocabularies)
    writeVocabularies(folder, *vocabularies);
}

void Lexicon::completeIn(const Path &folder) const {
  if (tokenizer && StoredTokenizer::mainFileIn(folder).empty())
    for (const auto &[name, contents] : tokenizer->files())
      if (!exists(folder / name))
        writeFile(folder / name, contents);
  if (vocabularies && !exists(folder / kVocabulariesFile))
    writeVocabularies(folder, *vocabularies);
}

} // namespace weft::runtime
