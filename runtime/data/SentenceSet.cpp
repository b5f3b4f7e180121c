#include "runtime/data/SentenceSet.h"

#include "runtime/data/ExampleSpool.h"

#include <algorithm>

namespace weft::runtime {

static std::vector<FieldSlot> slotsOf(const SentenceLayout &layout) {
  std::vector<FieldSlot> slots = {{layout.wordsField}};
  if (layout.labels != SentenceLayout::Labels::None)
    slots.push_back({layout.labelsField, layout.labels == SentenceLayout::Labels::PerSentence});
  return slots;
}

static Example encodeWindow(const SentenceLayout &layout, SentenceEncoder &encoder,
                            const Sentence &sentence, size_t begin, size_t size) {
  Example example{sentence.place, {{}}};
  for (const std::string &word : std::span(sentence.words).subspan(begin, size))
    example.fields.back().push_back(encoder.encodeWord(word));
  if (layout.labels == SentenceLayout::Labels::None)
    return example;
  example.fields.emplace_back();
  std::span<const std::string> labels = sentence.labels;
  for (const std::string &label :
       layout.labels == SentenceLayout::Labels::PerWord ? labels.subspan(begin, size) : labels)
    example.fields.back().push_back(encoder.labels()->encode(label, sentence.place));
  return example;
}

std::unique_ptr<Dataset> openSentences(const SentenceLayout &layout, const SentenceReader &read,
                                       const DataOptions &options) {
  SentenceEncoder encoder(layout, options);
  auto examples = std::make_unique<ExampleSpool>(slotsOf(layout), options, /*firstShuffled=*/1);
  int64_t tooLong = 0;
  read(options, [&](const Sentence &sentence) {
    if (sentence.isIncomplete()) {
      examples->skip(sentence.place);
      return;
    }
    encoder.checkKnown(sentence);
    tooLong += std::ssize(sentence.words) > layout.length;
    for (size_t begin = 0; int32_t size : layout.windows(std::ssize(sentence.words))) {
      examples->add(encodeWindow(layout, encoder, sentence, begin, size));
      begin += size;
    }
  });
  examples->finish("sentence", {encoder.vocabularies(), encoder.labels()});
  encoder.unknownTexts().finish();
  layout.noticeLong(options.source.name(), tooLong);
  return examples;
}

} // namespace weft::runtime
