#include "runtime/data/Placeholders.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

constexpr std::string_view kDash = "-", kMinusOne = "-1";

/// In the spool, a row's texts and its label follow this.
struct HeldRow {
  int64_t file, line;
  size_t textBytes, pairBytes, labelBytes, hasPair;
};

bool isPlaceholder(std::string_view label) {
  return label == kDash || label == kMinusOne || isMissingNumber(label);
}

} // namespace

bool isMissingNumber(std::string_view label) {
  std::string word = lowerCase(label);
  return word == "na" || word == "n/a" || word == "#n/a" || word == "nan" || word == "null";
}

bool PlaceholderRule::isClass(const std::string &placeholder) const {
  if (areRatings)
    return placeholder != kDash;
  if (isMissingNumber(placeholder) && !classes)
    return hasName || !hasNumber;
  if (classes)
    return classes->find(placeholder).has_value();
  return placeholder == kDash ? hasSign : hasNegative || (hasZeroOrOne && !hasOther);
}

bool PlaceholderRule::study(const std::string &label, const Place &place) {
  if (!label.empty() && !isPlaceholder(label)) {
    std::optional<double> number = numberIn(label);
    hasSign |= label.find_first_not_of("+-/") == std::string::npos;
    (number ? hasNumber : hasName) = true;
    hasNegative |= number.value_or(0) < 0;
    (number == 0 || number == 1 ? hasZeroOrOne : hasOther) = true;
  }
  if (label == kMinusOne && minusOnes++ == 0)
    firstMinusOne = place;
  return isPlaceholder(label) && !classes && !areRatings;
}

bool PlaceholderRule::isMissing(const std::string &label) const {
  return isPlaceholder(label) && !isClass(label);
}

void Placeholders::add(const TableRow &row) {
  if (rule.study(row.label, row.place) && !held)
    held.emplace();
  if (held)
    hold(row);
  else
    pass(row);
}

void Placeholders::pass(TableRow row) {
  if (rule.isMissing(row.label))
    row.label.clear();
  visit(row);
}

void Placeholders::hold(const TableRow &row) {
  if (files.empty() || files.back() != row.place.file)
    files.push_back(row.place.file);
  std::string pair = row.pair.value_or("");
  HeldRow head{std::ssize(files) - 1, row.place.line,   row.text.size(),
               pair.size(),           row.label.size(), row.pair.has_value()};
  held->write({reinterpret_cast<const char *>(&head), sizeof(head)});
  held->write(row.text + pair + row.label);
}

void Placeholders::passHeld() {
  MappedFile file = held->finish();
  std::string_view rest = file.bytes();
  auto take = [&](size_t bytes) {
    return std::exchange(rest, rest.substr(bytes)).substr(0, bytes);
  };
  while (!rest.empty()) {
    HeldRow head{};
    take(sizeof(head)).copy(reinterpret_cast<char *>(&head), sizeof(head));
    TableRow row{{files[head.file], head.line}, std::string(take(head.textBytes)), {}, {}};
    if (head.hasPair)
      row.pair = take(head.pairBytes);
    row.label = take(head.labelBytes);
    pass(std::move(row));
  }
}

void Placeholders::finish() {
  if (held)
    passHeld();
  rule.finish();
}

void PlaceholderRule::finish() const {
  if (minusOnes == 0 || areRatings)
    return;
  if (!isClass(std::string(kMinusOne)))
    notice("{}: the label -1 is read as no label (uses: {})", firstMinusOne.text(), minusOnes);
  else if (!classes && !hasNegative)
    notice("{}: beside only 0 or 1, the label -1 is read as a class (uses: {}); if it means no "
           "label, leave it empty",
           firstMinusOne.text(), minusOnes);
}

} // namespace weft::runtime
