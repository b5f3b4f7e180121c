// The stage `blanks`: each `<mask>` of a line is a piece, which the task fills in.

#include "runtime/generate/TextTask.h"
#include "runtime/session/Outputs.h"
#include "runtime/supervised/Layout.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

/// The stretches of `text` around its masks.
std::vector<std::string_view> aroundMasks(std::string_view text, std::string_view mask) {
  std::vector<std::string_view> stretches;
  for (size_t at = 0; (at = text.find(mask)) != std::string_view::npos;
       text.remove_prefix(at + mask.size()))
    stretches.push_back(text.substr(0, at));
  stretches.push_back(text);
  return stretches;
}

std::string_view withoutLastSpaces(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

class BlankFiller {
public:
  BlankFiller(Session &session, const Task &task, const Options &options)
      : run(session, task, options), tokenizer(*run.tokenizer),
        layout(session.manifest(), run.stage, tokenizer), output(run.findText()) {
    if (options.mask.empty())
      fail<UsageError>("--mask: expected a word");
  }

  void fillAll() {
    run.forEachBatch([&](std::span<const PlacedLine> lines) { fill(lines); });
  }

private:
  void addExample(const PlacedLine &line, Batch &batch) const {
    Ids pieces, targets;
    std::vector<std::string_view> stretches = aroundMasks(line.text, run.options.mask);
    for (size_t index = 0; index < stretches.size(); ++index) {
      // The space before a blank belongs to its piece.
      bool isLast = index + 1 == stretches.size();
      std::ranges::copy(
          tokenizer.ids(isLast ? stretches[index] : withoutLastSpaces(stretches[index])),
          std::back_inserter(pieces));
      if (isLast)
        break;
      targets.push_back(static_cast<int32_t>(pieces.size()));
      pieces.push_back(tokenizer.find(Marker::Mask).value_or(0));
    }
    run.checkLength(line.place, pieces.size() + layout.length() - layout.room(/*isPair=*/false));
    Sequence sequence = layout.arrange(pieces);
    for (int32_t &target : targets)
      target += sequence.firstOfA;
    for (int position = 0; const Ids *result : {&sequence.tokens, &sequence.segments, &targets})
      run.addResult(batch, position++, *result);
    batch.places.push_back(line.place);
    ++batch.examples;
  }

  void write(const PlacedLine &line, std::span<const int32_t> pieces) const {
    std::vector<std::string_view> stretches = aroundMasks(line.text, run.options.mask);
    if (pieces.size() + 1 < stretches.size())
      fail("{}: has {} blanks, and the task '{}' filled {}", line.place.text(),
           stretches.size() - 1, run.task.name, pieces.size());
    std::string text;
    Json names = Json::array();
    for (size_t blank = 0; blank + 1 < stretches.size(); ++blank) {
      int32_t piece = pieces[blank];
      // A vocabulary may have more rows than its tokenizer.
      bool isKnown = piece >= 0 && piece < tokenizer.size();
      text += !isKnown || tokenizer.startsWord(piece) ? stretches[blank]
                                                      : withoutLastSpaces(stretches[blank]);
      text += trimmed(spellWhole(piece));
      names.push_back(isKnown ? Json(tokenizer.nameOf(piece)) : Json());
    }
    text += stretches.back();
    emitText((run.options.json ? Json{{"text", text}, {"pieces", names}}.dump() : text) + "\n");
  }

  /// A piece may be a part of a character, which is no text by itself.
  std::string spellWhole(int32_t piece) const {
    std::string bytes = tokenizer.spell(piece);
    return validUtf8Prefix(bytes) == bytes.size() ? bytes : tokenizer.decode(std::span(&piece, 1));
  }

  void fill(std::span<const PlacedLine> lines) {
    Batch batch;
    for (const PlacedLine &line : lines)
      addExample(line, batch);
    std::vector<Ids> filled(lines.size());
    runTurns(run.session, run.task, std::move(batch), run.moment,
             [&](const Frame &frame, int row, int example) {
               std::ranges::copy(outputOf(run.function, frame, output, row),
                                 std::back_inserter(filled[example]));
             });
    for (size_t example = 0; example < lines.size(); ++example)
      write(lines[example], filled[example]);
  }

  TextTask run;
  const Tokenizer &tokenizer;
  Layout layout;
  int output;
};

} // namespace

const StageKind kBlanksStage = {
    .name = "blanks",
    .results = 3,
    .predict = [](Session &session, const Task &task,
                  const Options &options) { BlankFiller(session, task, options).fillAll(); },
    .needsTokenizer = true};

} // namespace weft::runtime
