#include "runtime/data/Corpus.h"

#include "runtime/support/Random.h"

#include <cmath>

namespace weft::runtime {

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

Corpus::Corpus(std::string_view sentences, std::shared_ptr<const Tokenizer> tokenizer)
    : pieces(std::move(tokenizer)), counts(pieces->size()), file(tokenize(sentences)),
      words(reinterpret_cast<const uint32_t *>(file.bytes().data()),
            file.bytes().size() / sizeof(uint32_t)) {}

MappedFile Corpus::tokenize(std::string_view sentences) {
  Spool spool;
  std::vector<int32_t> documentEnd;
  if (std::optional<int32_t> marker = pieces->find(Marker::EndOfText))
    documentEnd = {*marker};
  while (!sentences.empty()) {
    std::string_view sentence = takeLine(sentences);
    bool isFirst = true;
    for (int id : sentence.empty() ? documentEnd : pieces->ids(sentence)) {
      uint32_t word = id << 1 | std::exchange(isFirst, false);
      spool.write({reinterpret_cast<const char *>(&word), sizeof(word)});
      hash = combineHash(hash, word);
      ++counts[id];
    }
  }
  return spool.finish();
}

double Corpus::unigramEntropy() const {
  double entropy = 0;
  for (int64_t count : counts)
    if (double share = static_cast<double>(count) / static_cast<double>(size()); count > 0)
      entropy -= share * std::log(share);
  return entropy;
}

} // namespace weft::runtime
