#include "runtime/stages/RunningText.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/SentencePiece.h"

namespace weft::runtime {

static Corpus readCorpus(const Manifest &manifest, const Stage &stage, const DataOptions &options,
                         Corpus::Form form, Unit unit) {
  const Dim &vocab = manifest.dims[dimArgument(stage, "vocab")];
  if (vocab.kind != Dim::Kind::Fixed)
    fail("stage '{}': the size of '{}' must be fixed", stage.name, vocab.name);
  std::shared_ptr<const Tokenizer> tokenizer = options.tokenizer;
  if (tokenizer)
    checkVocabulary(manifest, stage, *tokenizer);
  MappedFile lines = form == Corpus::Form::Sentences ? readSentences(options.source)
                                                     : readAsWritten(options.source);
  if (!tokenizer) {
    std::string name = options.source.name();
    tokenizer = unit == Unit::Pieces ? learnPieces(lines.bytes(), name, vocab.size, options.seed)
                                     : learnUnits(lines.bytes(), name, unit, vocab.size);
    if (tokenizer->size() < vocab.size)
      notice("{} gives only {} tokens, so the rest of '{}' ({}) is unused", name, tokenizer->size(),
             vocab.name, vocab.size);
    if (options.readsMarkers)
      tokenizer = tokenizer->readingMarkers();
  }
  return {lines.bytes(), tokenizer, form};
}

RunningText::RunningText(const Manifest &manifest, const Stage &stage, const DataOptions &options,
                         Corpus::Form form, Unit unit)
    : results(stage.results), seed(options.seed),
      text(readCorpus(manifest, stage, options, form, unit)) {
  const Tokenizer &tokenizer = *text.tokenizer();
  if (std::optional<int32_t> unknown = tokenizer.find(Marker::Unknown);
      unknown && text.count(*unknown) > text.size() / 1000)
    notice("{} of the {} tokens of {} are text that the tokenizer lacks, read as {}",
           text.count(*unknown), text.size(), options.source.name(), tokenizer.nameOf(*unknown));
}

void RunningText::fitRows(const DataOptions &options, int64_t pieces, int rowsPerStrip) {
  rows = static_cast<int>(std::min<int64_t>(options.batch, text.size() / pieces * rowsPerStrip));
  if (rows == 0)
    fail("{}: has {} tokens, and one example needs {}", options.source.name(), text.size(), pieces);
  if (rows < options.batch)
    notice("{} has {} tokens, and a batch of {} needs {}; the batch is {}", options.source.name(),
           text.size(), options.batch, ((options.batch - 1) / rowsPerStrip + 1) * pieces, rows);
}

void addTypicalLength(const Stage &stage, TypicalSizes &sizes) {
  sizes[dimArgument(stage, "seq")] = countArgument(stage, "length", 1);
}

} // namespace weft::runtime
