#include "runtime/supervised/Squad.h"

#include "runtime/supervised/Records.h"
#include "runtime/support/Messages.h"

#include <cmath>

namespace weft::runtime {
namespace {

const Json::array_t &requireList(const Json &value, std::string_view key, const Place &place) {
  if (!value.is_array())
    fail("{}: expected a list in '{}', found {:.40}", place.text(), key, value.dump());
  return value.get_ref<const Json::array_t &>();
}

Question::Answer answerOf(const Json &text, const Json *start, const Place &place) {
  Question::Answer answer{textOf(text, "answers", place), {}};
  if (!start)
    return answer;
  std::optional<double> offset = numberIn(textOf(*start, "answer_start", place));
  if (!offset || *offset != std::floor(*offset) || std::abs(*offset) > INT32_MAX)
    fail("{}: expected a whole number in 'answer_start', found {:.40}", place.text(),
         start->dump());
  answer.start = static_cast<int64_t>(*offset);
  return answer;
}

/// A list of objects or of texts, or one object of two lists.
std::vector<Question::Answer> parseAnswers(const Json &json, const Place &place) {
  std::vector<Question::Answer> answers;
  if (json.is_object()) {
    const Json *starts = findMember(json, {"answerstart"});
    for (const Json &text : requireList(requireMember(json, {"text"}, place), "text", place)) {
      bool hasStart = starts && answers.size() < requireList(*starts, "answer_start", place).size();
      answers.push_back(answerOf(text, hasStart ? &(*starts)[answers.size()] : nullptr, place));
    }
  } else {
    for (const Json &one : requireList(json, "answers", place))
      answers.push_back(one.is_object() ? answerOf(requireMember(one, {"text"}, place),
                                                   findMember(one, {"answerstart"}), place)
                                        : answerOf(one, nullptr, place));
  }
  std::erase_if(answers, [](const Question::Answer &answer) { return isBlank(answer.text); });
  return answers;
}

Question parseQuestion(const Json &json, const Place &place) {
  Question question{
      place, idOf(json), textOf(requireMember(json, {"question"}, place), "question", place), {}};
  if (const Json *impossible = findMember(json, {"isimpossible"});
      impossible && *impossible == true)
    question.answers.emplace();
  else if (const Json *answers = findMember(json, {"answers"}))
    question.answers = parseAnswers(*answers, place);
  return question;
}

void readPassages(const Json &json, const Place &place, const PassageVisitor &visit) {
  const Json *passage = findMember(json, {"context", "passage"});
  if (!passage) {
    for (const Json &part :
         requireList(requireMember(json, {"context", "data", "paragraphs"}, place), "data", place))
      readPassages(part, place, visit);
    return;
  }
  std::vector<Question> questions;
  if (const Json *several = findMember(json, {"qas"}))
    for (const Json &one : requireList(*several, "qas", place))
      questions.push_back(parseQuestion(one, place));
  else
    questions.push_back(parseQuestion(json, place));
  visit(textOf(*passage, "context", place), questions);
}

} // namespace

void readSquad(TextFiles file, const PassageVisitor &visit) {
  for (JsonRecords records(std::move(file)); !records.atEnd();) {
    JsonRecord record = records.next();
    readPassages(record.object, record.place, visit);
  }
}

FoundAnswer findAnswer(std::string_view passage, const Question::Answer &answer) {
  std::string_view rest = passage;
  for (int64_t skipped = 0; skipped < answer.start.value_or(0) && !rest.empty(); ++skipped)
    takeCharacter(rest);
  size_t offset = passage.size() - rest.size();
  size_t after = passage.find(answer.text, offset), before = passage.rfind(answer.text, offset);
  bool isBefore = before != std::string_view::npos && offset - before < after - offset;
  size_t begin = isBefore ? before : after;
  if (begin == std::string_view::npos)
    return {std::nullopt, true};
  return {begin, answer.start && (*answer.start < 0 || begin != offset)};
}

} // namespace weft::runtime
