#include "runtime/data/LabelEncoder.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <cmath>

namespace weft::runtime {
namespace {

/// More would bury what else is said.
constexpr int kMostLabelsNamed = 10;
/// Below this many examples for each label, one that comes once is no surprise.
constexpr int64_t kExamplesOfUsualLabel = 10;

/// The only row that `label` spells in another case or, if no name is a number, by its number.
std::optional<int32_t> findRespelled(const Vocabulary &labels, const std::string &label) {
  std::vector<int32_t> found;
  for (int32_t row = 0; row < labels.size(); ++row) {
    if (numberIn(labels.name(row)) && numberIn(label))
      return std::nullopt;
    if (lowerCase(labels.name(row)) == lowerCase(label) || std::to_string(row) == label)
      found.push_back(row);
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

} // namespace

bool mustLearn(const std::string &dim, const DataOptions &options) {
  if (options.vocabularies && options.vocabularies->contains(dim))
    return false;
  if (options.vocabularies && !options.isTraining)
    fail("the weights have no vocabulary for '{}'; give a run's folder, with its {}", dim,
         kVocabulariesFile);
  return true;
}

LabelEncoder::LabelEncoder(Vocabulary &labels, std::string dim, const DataOptions &options,
                           Rules rules)
    : labels(labels), dim(std::move(dim)), rules(rules), isTraining(options.isTraining),
      learns(mustLearn(this->dim, options)) {}

int32_t LabelEncoder::encode(const std::string &label, const Place &place) {
  std::optional<int32_t> row = learns ? labels.add(label) : findStored(label, place);
  if (!row && isTraining)
    fail("{}: the weights were trained on other data, whose '{}' had no label '{:.40}'",
         place.text(), dim, label);
  int32_t code = row ? *row : -1 - unseen.add(label);
  ++usages.try_emplace(code, Usage{place}).first->second.count;
  return code;
}

std::optional<int32_t> LabelEncoder::findStored(const std::string &label, const Place &place) {
  if (std::optional<int32_t> row = labels.find(label); row || !rules.rowsAreClasses)
    return row;
  auto [entry, isNew] = respelled.try_emplace(label);
  if (!isNew)
    return entry->second;
  std::optional<int32_t> row = entry->second = findRespelled(labels, label);
  if (row && respelled.size() <= kMostLabelsNamed)
    notice("{}: the label '{:.40}' is read as '{:.40}'", place.text(), label, labels.name(*row));
  return row;
}

void LabelEncoder::finish() {
  noticeUnseen();
  if (!learns)
    return;
  noticeLookalikes();
  if (rules.isOnePerExample)
    noticeStrays();
  if (rules.rowsAreClasses)
    sortLabels();
}

/// Numbers come first, by their values.
void LabelEncoder::sortLabels() {
  std::vector<std::tuple<double, std::string, int32_t>> order;
  order.reserve(labels.size());
  for (int32_t code = 0; code < labels.size(); ++code)
    order.emplace_back(numberIn(labels.name(code)).value_or(INFINITY), labels.name(code), code);
  std::ranges::sort(order);
  labels = {};
  rows.resize(order.size());
  for (const auto &[number, name, code] : order)
    rows[code] = labels.add(name);
}

void LabelEncoder::noticeUnseen() const {
  for (int32_t row = 0; row < std::min(unseen.size(), kMostLabelsNamed); ++row) {
    const Usage &usage = usages.at(-1 - row);
    notice("{}: training never saw the label '{:.40}', so it counts as wrong (uses: {}) and is "
           "left out of the loss",
           usage.first.text(), unseen.name(row), usage.count);
  }
  if (unseen.size() > kMostLabelsNamed)
    notice("the same goes for {} more labels", unseen.size() - kMostLabelsNamed);
}

void LabelEncoder::noticeLookalikes() const {
  std::map<std::string, int32_t> firstRows;
  for (int named = 0; const auto &[row, usage] : usages)
    if (auto [first, isNew] = firstRows.emplace(lowerCase(labels.name(row)), row);
        !isNew && named++ < kMostLabelsNamed)
      notice("{}: the labels '{:.40}' and '{:.40}' differ only in case, and count as two",
             usage.first.text(), labels.name(first->second), labels.name(row));
}

void LabelEncoder::noticeStrays() const {
  int64_t examples = 0;
  for (const auto &[row, usage] : usages)
    examples += usage.count;
  if (examples < kExamplesOfUsualLabel * labels.size())
    return;
  for (int named = 0; const auto &[row, usage] : usages)
    if (usage.count == 1 && named++ < kMostLabelsNamed)
      notice("{}: no other line has the label '{:.40}'; is this one an example?",
             usage.first.text(), labels.name(row));
}

} // namespace weft::runtime
