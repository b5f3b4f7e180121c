#include "runtime/data/Corpus.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Random.h"
#include "runtime/tokens/Units.h"

#include <cmath>

namespace weft::runtime {

/// Gives back the pages behind a reader of `mapped`, each time that it has moved a good way.
static void dropPassed(std::string_view mapped, size_t from, size_t to) {
  constexpr size_t kEvery = 1 << 18;
  size_t begin = from - std::min(from, 2 * kEvery);
  if (from / kEvery != to / kEvery)
    dropPages(mapped.substr(begin, to - begin));
}

MappedFile readSentences(const TextSource &source) {
  Spool spool;
  bool sawText = false;
  for (const std::string &path : source.files()) {
    TextReader reader(path, source.encoding);
    bool startsDocument = true, lineHasText = false;
    while (std::optional<Line> line = reader.next()) {
      if (!isBlank(line->text)) {
        if (startsDocument && sawText)
          spool.write("\n");
        spool.write(line->text);
        spool.write("\n");
        sawText = lineHasText = true;
        startsDocument = false;
      }
      if (line->endsLine && !std::exchange(lineHasText, false))
        startsDocument = true;
    }
  }
  return spool.finish();
}

MappedFile readAsWritten(const TextSource &source) {
  Spool spool;
  for (const std::string &path : source.files()) {
    TextReader reader(path, source.encoding);
    // They are held back, so that empty lines at the end of a file change nothing.
    int64_t breaks = 0;
    while (std::optional<Line> line = reader.next()) {
      for (; breaks > 0 && !line->text.empty(); --breaks)
        spool.write("\n");
      spool.write(line->text);
      breaks += line->endsLine;
    }
    spool.write("\n");
  }
  return spool.finish();
}

Corpus::Corpus(std::string_view text, std::shared_ptr<const Tokenizer> tokenizer, Form form)
    : pieces(std::move(tokenizer)), counts(pieces->size()),
      file(form == Form::Sentences ? cutSentences(text) : cutAsWritten(text)),
      entries(reinterpret_cast<const Entry *>(file.bytes().data()),
              file.bytes().size() / sizeof(Entry)) {}

void Corpus::add(Entry entry, Spool &spool) {
  spool.write({reinterpret_cast<const char *>(&entry), sizeof(entry)});
  hash = combineHash(hash, entry.word);
  ++counts[entry.word >> 1];
}

MappedFile Corpus::cutSentences(std::string_view sentences) {
  Spool spool;
  std::vector<int32_t> documentEnd;
  if (std::optional<int32_t> marker = pieces->find(Marker::EndOfText))
    documentEnd = {*marker};
  while (!sentences.empty()) {
    std::string_view sentence = takeLine(sentences);
    bool isFirst = true;
    for (uint32_t id : sentence.empty() ? documentEnd : pieces->ids(sentence))
      add({id << 1 | std::exchange(isFirst, false), 0}, spool);
  }
  return spool.finish();
}

MappedFile Corpus::cutAsWritten(std::string_view text) {
  Spool spool;
  // The last token waits, to take the characters that the tokenizer drops at the end.
  std::optional<Entry> last;
  const char *counted = text.data();
  auto countUpTo = [&](const char *end) {
    const char *begin = std::exchange(counted, std::max(counted, end));
    return static_cast<int32_t>(countCharacters({begin, counted}));
  };
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view chunk = takeChunk(rest);
    for (Piece piece : pieces->encode(chunk)) {
      if (last)
        add(*last, spool);
      last = {static_cast<uint32_t>(piece.id) << 1, countUpTo(chunk.data() + piece.end)};
    }
    dropPassed(text, chunk.data() - text.data(), rest.data() - text.data());
  }
  if (last)
    add({last->word, last->characters + countUpTo(text.data() + text.size())}, spool);
  return spool.finish();
}

void Corpus::release(int64_t from, int64_t to) const {
  dropPassed(file.bytes(), from * sizeof(Entry), to * sizeof(Entry));
}

double Corpus::unigramEntropy() const {
  double entropy = 0;
  for (int64_t count : counts)
    if (double share = static_cast<double>(count) / static_cast<double>(size()); count > 0)
      entropy -= share * std::log(share);
  return entropy;
}

} // namespace weft::runtime
