#include "runtime/supervised/Choices.h"

#include "runtime/data/Table.h"
#include "runtime/supervised/Records.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

constexpr size_t kMostOptions = 26;

/// A letter from A, or a number from 0. Empty if none is given.
std::optional<int32_t> parseAnswer(const Json &json, const Choice &choice) {
  std::string text =
      json.is_null() ? ""
                     : lowerCase(labelIn(json.is_string() ? json.get<std::string>() : json.dump()));
  if (text.empty() || text == "-" || text == "-1")
    return std::nullopt;
  for (int32_t option = 0; option < std::ssize(choice.options); ++option)
    if (text == std::to_string(option) || text == std::string(1, static_cast<char>('a' + option)))
      return option;
  fail("{}: the answer {:.40} is not one of {} options; expected a letter from A, or a number from "
       "0",
       choice.place.text(), json.dump(), choice.options.size());
}

Choice parseChoice(const JsonRecord &record, const Json &question, const Json &options) {
  if (!options.is_array() || options.size() < 2 || options.size() > kMostOptions)
    fail("{}: expected a list of 2 to {} texts in 'options'", record.place.text(), kMostOptions);
  Choice choice{
      record.place, idOf(record.object), textOf(question, "question", record.place), {}, {}};
  for (const Json &option : options)
    choice.options.push_back(textOf(option, "options", record.place));
  return choice;
}

/// A record has one question, or lists of questions, options and answers for one passage.
std::vector<Choice> parseChoices(const JsonRecord &record, bool readsAnswers) {
  const Json &options = requireMember(record.object, {"options", "choices"}, record.place),
             &questions = requireMember(record.object, {"question", "questions"}, record.place);
  const Json *answers =
      readsAnswers ? findMember(record.object, {"answer", "answers", "label"}) : nullptr;
  bool isList = questions.is_array();
  for (const Json *list : {&options, answers})
    if (isList && list && (!list->is_array() || list->size() != questions.size()))
      fail("{}: has {} questions, so it needs as many lists of options and as many answers",
           record.place.text(), questions.size());
  std::vector<Choice> choices;
  for (size_t index = 0; index < (isList ? questions.size() : 1); ++index) {
    auto own = [&](const Json *all) -> const Json & { return isList ? (*all)[index] : *all; };
    Choice &choice = choices.emplace_back(parseChoice(record, own(&questions), own(&options)));
    if (answers)
      choice.answer = parseAnswer(own(answers), choice);
  }
  return choices;
}

/// The option fills each blank of the question, or else follows it.
std::string withOption(std::string_view question, const std::string &option) {
  if (question.find('_') == std::string_view::npos)
    return std::string(question) + " " + option;
  std::string filled;
  for (size_t blank = 0; (blank = question.find('_')) != std::string_view::npos;) {
    filled.append(question.substr(0, blank)).append(option);
    question.remove_prefix(std::min(question.find_first_not_of('_', blank), question.size()));
  }
  return filled.append(question);
}

std::unique_ptr<Dataset> openChoices(const Manifest &manifest, const Stage &stage,
                                     const DataOptions &options) {
  ChoiceStage reader(manifest, stage, options);
  std::unique_ptr<ExampleSpool> examples = reader.makeSpool();
  reader.read(/*readsAnswers=*/true, [&](const Choice &choice, std::optional<Example> example) {
    if (!example || !choice.answer) {
      examples->skip(choice.place);
      return;
    }
    example->fields.push_back({*choice.answer});
    examples->add(*example);
  });
  examples->finish("question", {});
  reader.noticeLong("questions", "cut off there");
  return examples;
}

} // namespace

void ChoiceStage::read(bool readsAnswers,
                       const std::function<void(const Choice &, std::optional<Example>)> &visit) {
  for (JsonRecords records(options.source); !records.atEnd();) {
    JsonRecord record = records.next();
    Ids passage = unknowns.ids(
        tokenizer,
        textOf(requireMember(record.object, {"article", "context", "passage"}, record.place),
               "article", record.place),
        record.place);
    for (const Choice &choice : parseChoices(record, readsAnswers))
      visit(choice, passage.empty() ? std::nullopt : std::optional(encode(passage, choice)));
  }
}

Example ChoiceStage::encode(std::span<const int32_t> passage, const Choice &choice) {
  checkCount(choice);
  Ids tokens, segments, owners, pooled;
  bool isCut = false;
  for (const std::string &option : choice.options) {
    Ids b = tokenizer.ids(withOption(choice.question, option));
    size_t kept = layout.roomForB(std::min(b.size(), optionLength), passage.size());
    size_t keptOfPassage = std::min(passage.size(), layout.room(/*isPair=*/true) - kept);
    isCut |= kept < b.size() || keptOfPassage < passage.size();
    Sequence own = layout.arrange(passage.first(keptOfPassage),
                                  Ids(b.end() - static_cast<ptrdiff_t>(kept), b.end()));
    owners.insert(owners.end(), own.tokens.size(), static_cast<int32_t>(pooled.size()));
    pooled.push_back(static_cast<int32_t>(tokens.size()) + own.pooled);
    tokens.insert(tokens.end(), own.tokens.begin(), own.tokens.end());
    segments.insert(segments.end(), own.segments.begin(), own.segments.end());
  }
  tooLong += isCut;
  return {choice.place, {tokens, segments, owners, pooled}};
}

void ChoiceStage::checkCount(const Choice &choice) const {
  const Dim &dim = manifest.dims[dimArgument(stage, "choice")];
  if (dim.kind == Dim::Kind::Fixed && dim.size != std::ssize(choice.options))
    fail("{}: has {} options, and '{}' has size {}", choice.place.text(), choice.options.size(),
         dim.name, dim.size);
}

const StageKind kMultipleChoiceStage = pieceStageKind("multiple_choice", 5, openChoices);

} // namespace weft::runtime
