// The predictor of `blanks`: each `<mask>` of a line is a token, which the task fills in.

#include "runtime/generate/TextTask.h"
#include "runtime/session/Outputs.h"
#include "runtime/stages/Layout.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

/// The spans of `text` around its masks.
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

/// A stage with no layout of its own has the bare text, to which the tokenizer's template is added.
Stage withLayout(Stage stage) {
  if (textArgument(stage, "layout").empty())
    stage.constants["layout"] = "A:0";
  return stage;
}

class BlankFiller {
public:
  BlankFiller(Session &session, const Task &task, const PredictOptions &options)
      : run(session, task, options), tokenizer(*run.tokenizer),
        layout(session.manifest(), withLayout(run.stage), tokenizer), output(run.findText()) {
    if (options.mask.empty())
      fail<UsageError>("--mask: expected a word");
  }

  void fillAll() {
    run.forEachBatch([&](std::span<const PlacedLine> lines) { fill(lines); });
    run.unknowns.finish();
  }

private:
  Sequence arrange(const Ids &pieces) const {
    if (!textArgument(run.stage, "layout").empty())
      return layout.arrange(pieces);
    const TextTemplate &specials = tokenizer.textTemplate();
    return {.tokens = specials.around(pieces),
            .segments = specials.segments(pieces.size()),
            .firstOfA = static_cast<int32_t>(specials.before.size())};
  }

  void addExample(const PlacedLine &line, Batch &batch) {
    Ids pieces, targets;
    std::vector<Piece> read;
    std::vector<std::string_view> stretches = aroundMasks(line.text, run.options.mask);
    for (size_t index = 0; index < stretches.size(); ++index) {
      // The space before a blank belongs to its token.
      bool isLast = index + 1 == stretches.size();
      for (Piece piece :
           tokenizer.encode(isLast ? stretches[index] : withoutLastSpaces(stretches[index])))
        pieces.push_back(read.emplace_back(piece).id);
      if (isLast)
        break;
      targets.push_back(static_cast<int32_t>(pieces.size()));
      pieces.push_back(tokenizer.find(Marker::Mask).value_or(0));
    }
    run.unknowns.check(tokenizer, read, line.place);
    Sequence sequence = arrange(pieces);
    run.checkLength(line.place, sequence.tokens.size());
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

  /// A token may be a part of a character, which is no text by itself.
  std::string spellWhole(int32_t piece) const {
    std::string bytes = tokenizer.spell(piece);
    return validUtf8Prefix(bytes) == bytes.size() ? bytes : tokenizer.decode(std::span(&piece, 1));
  }

  void fill(std::span<const PlacedLine> lines) {
    Batch batch;
    for (const PlacedLine &line : lines)
      addExample(line, batch);
    std::vector<Ids> filled(lines.size());
    runPrediction(run.session, run.task, std::move(batch), run.moment,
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

void fillBlanks(Session &session, const Task &task, const PredictOptions &options) {
  BlankFiller(session, task, options).fillAll();
}

} // namespace

const PredictorKind kBlanksPredictor = {&kBlanksStage, fillBlanks};

} // namespace weft::runtime
