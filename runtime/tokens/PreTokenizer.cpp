#include "runtime/tokens/PreTokenizer.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

using Behavior = PreTokenizer::Behavior;

constexpr const char *
    kPunctuationClass = R"(\p{P}!-/:-@\[-`{-~)",
   *kWordClass = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200c}\x{200d})",
   *kByteLevelWords = R"('(?:s|t|re|ve|m|ll|d)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

Behavior behaviorOf(const Component &description) {
  constexpr std::array kNames = {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext",
                                 "Contiguous"};
  const auto *found =
      std::ranges::find(kNames, description.get<std::string>("behavior", "Isolated"));
  if (found == kNames.end())
    description.refuse("behavior");
  return static_cast<Behavior>(found - kNames.begin());
}

struct Part {
  uint32_t begin, end;
  bool isMatch;
};

std::vector<Part> partsOf(std::string_view text, const Pattern &pattern, bool isInverted) {
  std::vector<Part> parts;
  uint32_t done = 0;
  auto advance = [&](const char *end, bool isMatch) {
    if (auto next = static_cast<uint32_t>(end - text.data()); next > done)
      parts.push_back({std::exchange(done, next), next, isMatch != isInverted});
  };
  for (std::string_view match : pattern.findAll(text)) {
    advance(match.begin(), false);
    advance(match.end(), true);
  }
  advance(text.end(), false);
  return parts;
}

bool staysTogether(Behavior behavior, bool firstMatches, bool secondMatches) {
  return (behavior == Behavior::MergedWithPrevious && !firstMatches && secondMatches) ||
         (behavior == Behavior::MergedWithNext && firstMatches && !secondMatches) ||
         (behavior == Behavior::Contiguous && firstMatches == secondMatches);
}

} // namespace

PreTokenizer::PreTokenizer(const Component &description, const std::string &file) {
  if (!description.isNull())
    add(description, file);
}

void PreTokenizer::add(const Component &description, const std::string &file) {
  auto split = [&](const std::string &expression, Behavior behavior, bool isInverted = false) {
    steps.push_back({Pattern(expression, file), behavior, isInverted});
  };
  std::string type = description.type();
  if (endsInBytes)
    fail("{}: its pre_tokenizer has {} after ByteLevel, which Weft does not implement", file, type);
  if (type == "Sequence") {
    for (const Component &step : description.children("pretokenizers"))
      add(step, file);
  } else if (type == "ByteLevel") {
    description.allowKeys({"add_prefix_space", "trim_offsets", "use_regex"});
    if (description.get("add_prefix_space", true))
      steps.push_back({.mark = " ", .prepend = Step::Prepend::Always});
    if (description.get("use_regex", true))
      split(kByteLevelWords, Behavior::Isolated);
    endsInBytes = true;
  } else if (type == "Metaspace") {
    addMetaspace(description, file);
  } else if (type == "Split") {
    description.allowKeys({"pattern", "behavior", "invert"});
    split(expressionIn(description), behaviorOf(description), description.get("invert", false));
  } else if (type == "Digits") {
    split(R"(\p{N})",
          description.get("individual_digits", false) ? Behavior::Isolated : Behavior::Contiguous);
  } else if (type == "Punctuation") {
    split(formatted("[{}]", kPunctuationClass), behaviorOf(description));
  } else if (type == "BertPreTokenizer") {
    split(formatted(R"([{0}]|[^{0}\s]+)", kPunctuationClass), Behavior::Removed, true);
  } else if (type == "Whitespace") {
    split(formatted(R"([{0}]+|[^{0}\s]+)", kWordClass), Behavior::Removed, true);
  } else if (type == "WhitespaceSplit") {
    split(R"(\s+)", Behavior::Removed);
  } else {
    description.refuseType();
  }
}

void PreTokenizer::addMetaspace(const Component &description, const std::string &file) {
  description.allowKeys({"replacement", "prepend_scheme", "split", "add_prefix_space", "str_rep"});
  constexpr std::array kSchemes = {"never", "first", "always"};
  const auto *scheme = std::ranges::find(kSchemes, prependSchemeOf(description));
  if (scheme == kSchemes.end())
    description.refuse("prepend_scheme");
  auto mark = description.get<std::string>("replacement", "");
  if (mark.empty())
    description.refuse("replacement");
  steps.push_back({.mark = mark, .prepend = static_cast<Step::Prepend>(scheme - kSchemes.begin())});
  if (description.get("split", true))
    steps.push_back({Pattern(literally(mark), file), Behavior::MergedWithNext});
}

std::vector<Piece> PreTokenizer::cut(std::string_view text, bool isFirst,
                                     const WordCutter &cutter) const {
  std::vector<Piece> pieces;
  run(steps, text, isFirst, cutter, pieces);
  return pieces;
}

void PreTokenizer::run(std::span<const Step> rest, std::string_view text, bool isFirst,
                       const WordCutter &cutter, std::vector<Piece> &pieces) const {
  if (rest.empty()) {
    cutter.cut(text, pieces);
    return;
  }
  const Step &step = rest.front();
  if (!step.pattern) {
    runMarking(rest, text, isFirst, cutter, pieces);
    return;
  }
  std::vector<Part> parts = partsOf(text, *step.pattern, step.isInverted);
  for (size_t at = 0; at < parts.size(); ++at) {
    if (step.behavior == Behavior::Removed && parts[at].isMatch)
      continue;
    uint32_t begin = parts[at].begin;
    while (at + 1 < parts.size() &&
           staysTogether(step.behavior, parts[at].isMatch, parts[at + 1].isMatch))
      ++at;
    size_t before = pieces.size();
    run(rest.subspan(1), text.substr(begin, parts[at].end - begin), isFirst && begin == 0, cutter,
        pieces);
    for (Piece &piece : std::span(pieces).subspan(before))
      piece = {piece.id, begin + piece.begin, begin + piece.end};
  }
}

void PreTokenizer::runMarking(std::span<const Step> rest, std::string_view text, bool isFirst,
                              const WordCutter &cutter, std::vector<Piece> &pieces) const {
  const Step &step = rest.front();
  std::string marked;
  // For each of its bytes, the one of `text` that it stands for.
  std::vector<uint32_t> origins;
  bool prepends =
      step.prepend == Step::Prepend::Always || (step.prepend == Step::Prepend::First && isFirst);
  if (prepends && !text.starts_with(' ') && !text.starts_with(step.mark))
    origins.resize((marked = step.mark).size());
  for (uint32_t at = 0; at < text.size(); ++at) {
    marked += text[at] == ' ' ? std::string_view(step.mark) : text.substr(at, 1);
    origins.resize(marked.size(), at);
  }
  size_t before = pieces.size();
  run(rest.subspan(1), marked, isFirst, cutter, pieces);
  for (Piece &piece : std::span(pieces).subspan(before))
    piece = {piece.id, origins[piece.begin], origins[piece.end - 1] + 1};
}

} // namespace weft::runtime
