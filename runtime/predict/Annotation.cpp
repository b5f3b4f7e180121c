#include "runtime/predict/Annotation.h"

#include <algorithm>

namespace weft::runtime {
namespace {

using Row = ConlluSentence::Row;

/// Replaces the item that begins with `key`, or else adds one.
void setItem(std::vector<std::string> &items, const std::string &key, const std::string &value) {
  auto found =
      std::ranges::find_if(items, [&](const std::string &item) { return item.starts_with(key); });
  (found == items.end() ? items.emplace_back() : *found) = key + value;
}

void setTag(Row &row, const std::string &tag, ConlluSentence::Column column) {
  if (column == ConlluSentence::Misc)
    row.setItem("NER=", tag);
  else
    row.set(column, tag);
}

void setHead(Row &row, int64_t head) {
  if (row.cell(ConlluSentence::Head) == std::to_string(head))
    return;
  row.set(ConlluSentence::Head, std::to_string(head));
  row.set(ConlluSentence::Deprel, ConlluSentence::kNothing);
  row.set(ConlluSentence::Deps, ConlluSentence::kNothing);
}

} // namespace

void annotate(ConlluSentence &sentence, const Prediction &prediction,
              ConlluSentence::Column tagColumn) {
  bool isRespelled = false;
  for (size_t word = 0; Row &row : sentence.rows) {
    if (row.kind != Row::Kind::Word)
      continue;
    if (word < prediction.tags.size())
      setTag(row, prediction.tags[word], tagColumn);
    if (word < prediction.heads.size())
      setHead(row, prediction.heads[word]);
    if (word < prediction.words.size() &&
        row.cell(ConlluSentence::Form) != prediction.words[word]) {
      row.set(ConlluSentence::Form, prediction.words[word]);
      isRespelled = true;
    }
    ++word;
  }
  if (isRespelled)
    setItem(sentence.comments, "# text = ", sentence.surface());
  if (!prediction.label.empty())
    setItem(sentence.comments, "# label = ", prediction.label);
}

} // namespace weft::runtime
