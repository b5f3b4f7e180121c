// The stage `stream`: a text as it is written, in one strip for each row of the batch. In an epoch
// every token follows another exactly once.

#include "runtime/stages/RunningText.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

Unit unitOf(const Stage &stage) {
  const std::string &name = textArgument(stage, "unit");
  if (name == "pieces")
    return Unit::Pieces;
  if (name == "characters")
    return Unit::Characters;
  if (name != "words")
    fail(R"(stage '{}': 'unit' must be "pieces", "characters" or "words", not "{}")", stage.name,
         name);
  return Unit::Words;
}

class Stream : public RunningText {
public:
  Stream(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : RunningText(manifest, stage, options, Corpus::Form::AsWritten, unitOf(stage)),
        length(countArgument(stage, "length", 1)), opening(text.tokenizer()->opening()) {
    fitRows(options, std::clamp<int64_t>(text.size(), 1, length));
  }

  int64_t stepsPerEpoch() const override { return (stripStart(1) + length - 1) / length; }

  void fill(int64_t step, Batch &batch) override {
    batch.clear();
    int64_t offset = step % stepsPerEpoch() * length;
    for (int row = 0; row < rows; ++row, ++batch.examples) {
      int64_t begin = stripStart(row) + offset, end = std::min(begin + length, stripStart(row + 1));
      if (begin == end)
        break;
      addExample(begin, end, batch);
      text.release(begin, end);
    }
  }

private:
  /// The first strips have one token more, so the rows that run out are the last of a batch.
  int64_t stripStart(int64_t row) const {
    return row * (text.size() / rows) + std::min(row, text.size() % rows);
  }

  void addExample(int64_t begin, int64_t end, Batch &batch) const {
    std::span<int32_t> tokens = addField(batch, 0, end - begin),
                       following = addField(batch, 1, end - begin),
                       characters = addField(batch, 2, end - begin);
    for (int64_t position = begin; position < end; ++position) {
      tokens[position - begin] = position == 0 ? opening : text.token(position - 1);
      following[position - begin] = text.token(position);
      characters[position - begin] = text.characters(position);
    }
  }

  int64_t length;
  int32_t opening;
};

} // namespace

const StageKind kStreamStage = {.name = "stream",
                                .results = 3,
                                .open = openAs<Stream>,
                                .addTypicalSizes = addTypicalLength,
                                .needsTokenizer = true};

} // namespace weft::runtime
