#pragma once

#include "runtime/data/Table.h"
#include "runtime/support/Json.h"

namespace weft::runtime {

/// A question as a file spells it.
struct Question {
  struct Answer {
    std::string text;
    /// In code points of the passage.
    std::optional<int64_t> start;
  };

  Place place;
  /// Null if it has none.
  Json id;
  std::string text;
  /// Absent if the file does not say, and empty if the question has no answer.
  std::optional<std::vector<Answer>> answers;
};

/// Takes a passage and its questions.
using PassageVisitor = std::function<void(const std::string &, const std::vector<Question> &)>;

/// SQuAD's JSON, or records that are its articles, its paragraphs or one question each.
void readSquad(TextFiles file, const PassageVisitor &visit);

/// The byte of `passage` at which `answer` begins, if it is there at all.
struct FoundAnswer {
  std::optional<size_t> begin;
  /// If so, `begin` is the place nearest to the answer's offset that has its text.
  bool missesOffset = false;
};
FoundAnswer findAnswer(std::string_view passage, const Question::Answer &answer);

} // namespace weft::runtime
