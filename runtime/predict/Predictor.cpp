#include "runtime/predict/Predictor.h"

#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {

Predictor::Predictor(Session &session, const Task &task,
                     std::shared_ptr<const Vocabularies> vocabularies, Choices choices)
    : session(session), functionId(task.predict.value()),
      function(session.manifest().functions[functionId]),
      reader(sentenceStageOf(session.manifest(), task.stages.front())),
      vocabularies(std::move(vocabularies)),
      encoder(reader.layout, {.source = {}, .tokenizer = {}, .vocabularies = this->vocabularies}),
      choices(std::move(choices)), seq(dimArgument(task.stages.front(), "seq")) {
  if (auto found = std::ranges::find(task.stages, "mask_words", &Stage::name);
      found != task.stages.end())
    masker = &*found;
  if (masker && !words().find(Vocabulary::Special::Mask))
    fail("the weights are of a task that masks no words");
  findOutputs(task);
  checkChannel();
}

void Predictor::findOutputs(const Task &task) {
  using Dims = std::vector<DimId>;
  bool hasLabels = reader.layout.labels != SentenceLayout::Labels::None;
  for (int output = 0; output < std::ssize(function.outputs); ++output) {
    const Port &port = function.outputs[output];
    const Dims &dims = port.type.dims;
    bool isWhole = port.type.element == Element::Int;
    if (isInternal(port.name))
      continue;
    if (isWhole && port.name == "label" && hasLabels && dims.empty())
      label = output;
    else if (isWhole && port.name == "tags" && hasLabels && dims == Dims{seq})
      tags = output;
    else if (isWhole && port.name == "words" && masker &&
             dims == Dims{dimArgument(*masker, "target")})
      fills = output;
    else if (isWhole && port.name == "heads" && dims.size() <= 2 &&
             std::ranges::count(dims, seq) == 1)
      heads = output;
    else
      fail("the task '{}' predicts '{}', which cannot be written; expected integers: 'tags' or "
           "'heads' for each word, one 'label', or 'words' for each masked word",
           task.name, port.name);
  }
}

void Predictor::checkChannel() const {
  if (!choices.channel)
    return;
  if (!heads || function.outputs[*heads].type.dims.size() < 2)
    fail<UsageError>("--channel: this task does not predict heads in several channels");
  for (DimId id : function.outputs[*heads].type.dims)
    if (const Dim &dim = session.manifest().dims[id]; id != seq && *choices.channel >= dim.size)
      fail<UsageError>("--channel: '{}' runs from 0 to {}", dim.name, dim.size - 1);
}

bool Predictor::knowsLabel(const std::string &name) const {
  auto labels = vocabularies->find(reader.layout.labelsDim);
  return labels != vocabularies->end() && labels->second.find(name);
}

std::vector<Prediction> Predictor::predict(std::span<const Sentence> sentences) {
  std::vector<Prediction> predictions(sentences.size());
  for (Prediction *prediction = predictions.data(); const Sentence &sentence : sentences) {
    if (fills)
      prediction->words = sentence.words;
    encoder.checkKnown(sentence, masker ? choices.mask : "");
    tooLong += std::ssize(sentence.words) > reader.layout.length;
    for (int64_t begin = 0; int32_t size : reader.layout.windows(std::ssize(sentence.words))) {
      addExample(std::span(sentence.words).subspan(begin, size), sentence.place);
      windows.push_back({prediction, begin});
      begin += size;
      if (batch.examples == choices.batch)
        runBatch();
    }
    ++prediction;
  }
  if (batch.examples > 0)
    runBatch();
  return predictions;
}

void Predictor::finish(const std::string &source) const {
  encoder.unknownTexts().finish();
  reader.layout.noticeLong(source, tooLong);
}

void Predictor::addExample(std::span<const std::string> text, const Place &place) {
  std::vector<int32_t> rows, targets;
  for (const std::string &word : text) {
    bool isMask = masker && word == choices.mask;
    if (isMask)
      targets.push_back(static_cast<int32_t>(rows.size()));
    rows.push_back(isMask ? words().find(Vocabulary::Special::Mask).value()
                          : encoder.encodeWord(word));
  }
  auto addField = [&](const std::string &name, const std::vector<int32_t> &elements) {
    std::ranges::copy(elements,
                      batch.fields[name].add(static_cast<int32_t>(elements.size())).begin());
  };
  addField(reader.layout.wordsField, rows);
  if (masker) {
    addField(masker->results[0], rows);
    addField(masker->results[1], targets);
  }
  batch.places.push_back(place);
  ++batch.examples;
}

void Predictor::runBatch() {
  Memory memory(Memory::Mode::Off);
  const Frame &frame = session.run(functionId, batch, memory, {});
  expectFinitePredictions(function, frame, batch);
  for (int example = 0; example < batch.examples; ++example)
    readExample(frame, example, windows[example]);
  batch.clear();
  windows.clear();
}

const std::string &Predictor::nameOf(int output, const std::string &dim, int32_t row) const {
  const Vocabulary &vocabulary = vocabularies->at(dim);
  if (row < 0 || row >= vocabulary.size())
    fail("the prediction '{}' holds {}, which is not a position of '{}'",
         function.outputs[output].name, row, dim);
  return vocabulary.name(row);
}

void Predictor::readExample(const Frame &frame, int example, const Window &window) const {
  const SentenceLayout &layout = reader.layout;
  Prediction &prediction = *window.prediction;
  if (label && window.begin == 0)
    prediction.label =
        nameOf(*label, layout.labelsDim, outputOf(function, frame, *label, example)[0]);
  if (tags)
    for (int32_t row : outputOf(function, frame, *tags, example))
      prediction.tags.push_back(nameOf(*tags, layout.labelsDim, row));
  if (fills) {
    const int32_t *target = batch.fields.at(masker->results[1]).elements(example).data();
    for (int32_t row : outputOf(function, frame, *fills, example))
      prediction.words[window.begin + *target++] = nameOf(*fills, layout.wordsDim, row);
  }
  if (heads)
    readHeads(frame, example, window);
}

void Predictor::readHeads(const Frame &frame, int example, const Window &window) const {
  std::span<const int32_t> all = outputOf(function, frame, heads.value(), example);
  int64_t length = std::ssize(batch.fields.at(reader.layout.wordsField).elements(example));
  int64_t channel = choices.channel.value_or(0), channels = std::ssize(all) / length;
  bool wordsComeFirst = function.outputs[heads.value()].type.dims.front() == seq;
  for (int64_t word = 0; word < length && channel < channels; ++word) {
    int32_t head = all[wordsComeFirst ? word * channels + channel : channel * length + word];
    if (head >= length)
      fail("{}: the prediction 'heads' holds {}, in a sentence of {} words; the root is negative",
           batch.describe(example), head, length);
    window.prediction->heads.push_back(head < 0 || head == word ? 0 : window.begin + head + 1);
  }
}

} // namespace weft::runtime
