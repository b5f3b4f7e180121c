#include "runtime/supervised/TaggedWords.h"

#include "runtime/data/TaggedFiles.h"
#include "runtime/stages/Sentences.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

std::unique_ptr<Dataset> openTagged(const Manifest &manifest, const Stage &stage,
                                    const DataOptions &options) {
  TagStage reader(manifest, stage, options);
  ExampleSpool::Legend legend = reader.makeLegend("tag", /*isOnePerExample=*/false);
  std::unique_ptr<ExampleSpool> examples = reader.makeSpool();
  auto add = [&](const Sentence &sentence) {
    if (sentence.isIncomplete()) {
      examples->skip(sentence.place);
      return;
    }
    auto label = sentence.labels.begin();
    for (Example &example :
         reader.encode(encodeWords(reader.tokenizer, sentence.words), sentence.place)) {
      Ids tags(example.fields.back().size());
      for (int32_t &tag : tags)
        tag = legend.labels->encode(*label++, sentence.place);
      example.fields.push_back(tags);
      examples->add(example);
    }
  };
  readTagged(options.source,
             {options.columns, reader.labels ? TagScheme::of(*reader.labels) : TagScheme::iob2(),
              columnArgument(stage)},
             add);
  examples->finish("sentence", legend);
  reader.noticeLong("sentences", "divided into windows");
  return examples;
}

} // namespace

std::vector<Example> TagStage::encode(std::span<const PiecedWord> words, const Place &place) {
  std::optional<int32_t> unknown = tokenizer.find(Marker::Unknown);
  auto isUnknown = [&](const PiecedWord &word) { return word.ids.back() == unknown; };
  unknowns.check(std::ranges::count_if(words, isUnknown), std::ssize(words), place);
  size_t room = layout.room(/*isPair=*/false);
  std::vector<Example> examples;
  bool isCut = false;
  for (size_t count : divideWords(words, room)) {
    Ids pieces, starts;
    for (const PiecedWord &word : words.first(count)) {
      starts.push_back(static_cast<int32_t>(pieces.size()));
      pieces.insert(pieces.end(), word.ids.begin(), word.ids.end());
    }
    words = words.subspan(count);
    isCut |= pieces.size() > room;
    Sequence sequence = layout.arrange(std::span(pieces).first(std::min(pieces.size(), room)));
    for (int32_t &start : starts)
      start += sequence.firstOfA;
    examples.push_back({place, {sequence.tokens, sequence.segments, starts}});
  }
  tooLong += isCut || examples.size() > 1;
  return examples;
}

const StageKind kTaggedWordsStage = pieceStageKind("tagged_words", 4, openTagged);

} // namespace weft::runtime
