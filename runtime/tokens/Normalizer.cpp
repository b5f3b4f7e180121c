#include "runtime/tokens/Normalizer.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/AddedTokens.h"
#include "runtime/tokens/CharacterMap.h"
#include "runtime/tokens/Pattern.h"

#include <array>
#include <utf8proc.h>

namespace weft::runtime {
namespace {

constexpr int32_t kReplacementCharacter = 0xfffd;
constexpr const char *kCleanupSetting = "text_cleanup";

TracedText trace(std::string_view text) {
  TracedText characters;
  for (std::string_view rest = text; !rest.empty();) {
    auto begin = static_cast<uint32_t>(text.size() - rest.size());
    int32_t code = takeCharacter(rest);
    characters.push_back({code < 0 ? kReplacementCharacter : code, begin,
                          static_cast<uint32_t>(text.size() - rest.size())});
  }
  return characters;
}

/// A step in which `expand(code, put)` calls `put` for each code point that `code` becomes.
template <typename Expand>
Normalizer::Step eachCharacter(Expand expand) {
  return [expand](const TracedText &text) {
    TracedText result;
    for (TracedCharacter from : text)
      expand(from.code, [&](int32_t code) { result.push_back({code, from.begin, from.end}); });
    return result;
  };
}

bool isIn(int32_t code, std::string_view category) {
  return std::string_view(utf8proc_category_string(code)).starts_with(category);
}

Normalizer::Step dropping(std::string_view category) {
  return eachCharacter([category](int32_t code, auto put) {
    if (!isIn(code, category))
      put(code);
  });
}

/// A character, and how many of the text before it takes the place of.
struct Successor {
  int32_t code, replaced;
};

/// As the tokenizers library aligns them: each has the bytes of the first character that it
/// replaces, or else of the last that was replaced. So offsets never run backwards.
TracedText aligned(const TracedText &text, std::span<const Successor> successors) {
  TracedText result;
  for (size_t next = 0; auto [code, replaced] : successors) {
    result.push_back(text[replaced > 0 || next == 0 ? next : next - 1]);
    result.back().code = code;
    next += replaced;
  }
  return result;
}

int combiningClassOf(Successor character) {
  return utf8proc_get_property(character.code)->combining_class;
}

/// With marks in Unicode's canonical order.
std::vector<Successor> decomposed(const TracedText &text, bool isCompatible) {
  auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (isCompatible ? UTF8PROC_COMPAT : 0));
  std::vector<Successor> all;
  for (TracedCharacter character : text) {
    std::array<int32_t, 18> parts{};
    ptrdiff_t count =
        utf8proc_decompose_char(character.code, parts.data(), parts.size(), options, nullptr);
    for (ptrdiff_t part = 0; part < count; ++part)
      all.push_back({parts[part], part == 0});
  }
  std::multimap<int, Successor> run;
  for (size_t at = 0; at <= all.size(); ++at) {
    if (int order = at < all.size() ? combiningClassOf(all[at]) : 0) {
      run.emplace(order, all[at]);
      continue;
    }
    for (size_t next = at - run.size(); const auto &[order, mark] : run)
      all[next++] = mark;
    run.clear();
  }
  return all;
}

std::vector<Successor> composed(std::span<const Successor> parts) {
  // No earlier character joins the one before it.
  constexpr int32_t kFirstMark = 0x300;
  std::vector<Successor> all;
  std::optional<size_t> starter;
  for (Successor part : parts) {
    if (starter && part.code >= kFirstMark &&
        (*starter + 1 == all.size() || combiningClassOf(all.back()) < combiningClassOf(part))) {
      std::array pair = {all[*starter].code, part.code};
      if (utf8proc_normalize_utf32(
              pair.data(), pair.size(),
              static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE)) == 1) {
        all[*starter] = {pair[0], all[*starter].replaced + part.replaced};
        continue;
      }
    }
    if (combiningClassOf(part) == 0)
      starter = all.size();
    all.push_back(part);
  }
  return all;
}

/// `form` is NFC, NFD, NFKC or NFKD.
Normalizer::Step inForm(std::string_view form) {
  return [isCompatible = form.starts_with("NFK"),
          composes = form.ends_with('C')](const TracedText &text) {
    std::vector<Successor> parts = decomposed(text, isCompatible);
    return aligned(text, composes ? composed(parts) : parts);
  };
}

Normalizer::Step prepending(const Component &normalizer) {
  return [prefix = trace(normalizer.get<std::string>("prepend", ""))](const TracedText &text) {
    TracedText result;
    for (TracedCharacter character : text.empty() ? text : prefix)
      result.push_back({character.code, text.front().begin, text.front().end});
    result.insert(result.end(), text.begin(), text.end());
    return result;
  };
}

Normalizer::Step stripping(const Component &normalizer) {
  return [left = normalizer.get("strip_left", true),
          right = normalizer.get("strip_right", true)](const TracedText &text) {
    std::span rest = text;
    while (left && !rest.empty() && isWhiteSpace(rest.front().code))
      rest = rest.subspan(1);
    while (right && !rest.empty() && isWhiteSpace(rest.back().code))
      rest = rest.first(rest.size() - 1);
    return TracedText(rest.begin(), rest.end());
  };
}

Normalizer::Step lowercasing() {
  return eachCharacter([](int32_t code, auto put) {
    constexpr int32_t kDottedCapitalI = 0x130, kDotAbove = 0x307;
    put(utf8proc_tolower(code));
    if (code == kDottedCapitalI)
      put(kDotAbove);
  });
}

Normalizer::Step cleaningControls() {
  return eachCharacter([](int32_t code, auto put) {
    if (code == '\t' || code == '\n' || code == '\r' || isIn(code, "Z"))
      put(' ');
    else if (code != kReplacementCharacter && (!isIn(code, "C") || isIn(code, "Cn")))
      put(code);
  });
}

Normalizer::Step spacingIdeographs() {
  static constexpr std::array<std::pair<int32_t, int32_t>, 7> kBlocks = {{{0x3400, 0x4dbf},
                                                                          {0x4e00, 0x9fff},
                                                                          {0xf900, 0xfaff},
                                                                          {0x20000, 0x2a6df},
                                                                          {0x2a700, 0x2b81f},
                                                                          {0x2b920, 0x2ceaf},
                                                                          {0x2f800, 0x2fa1f}}};
  return eachCharacter([](int32_t code, auto put) {
    auto holds = [&](auto block) { return code >= block.first && code <= block.second; };
    if (std::ranges::any_of(kBlocks, holds))
      std::ranges::for_each(std::array<int32_t, 3>{' ', code, ' '}, put);
    else
      put(code);
  });
}

/// What replaces a match has the bytes of its last character.
Normalizer::Step replacing(const Component &normalizer) {
  return [pattern = Pattern(expressionIn(normalizer), normalizer.fileName()),
          content = trace(normalizer.get<std::string>("content", ""))](const TracedText &text) {
    NormalizedText bytes(text);
    TracedText result;
    auto next = text.begin();
    const char *done = bytes.text().begin();
    auto skipTo = [&](const char *end) {
      return std::exchange(next, next + countCharacters({std::exchange(done, end), end}));
    };
    for (std::string_view match : pattern.findAll(bytes.text())) {
      auto first = skipTo(match.begin());
      result.insert(result.end(), first, next);
      skipTo(match.end());
      for (TracedCharacter character : content)
        result.push_back({character.code, next[-1].begin, next[-1].end});
    }
    result.insert(result.end(), next, text.end());
    return result;
  };
}

/// Removes the first grapheme cluster of `text`, and returns it.
std::span<const TracedCharacter> takeGrapheme(std::span<const TracedCharacter> &text) {
  size_t size = 1;
  for (int32_t state = 0; size < text.size(); ++size)
    if (utf8proc_grapheme_break_stateful(text[size - 1].code, text[size].code, &state))
      break;
  return std::exchange(text, text.subspan(size)).first(size);
}

/// As in the tokenizers library, a short grapheme cluster is looked up whole, and any other a
/// character at a time.
Normalizer::Step mapping(const Component &normalizer) {
  return [table = CharacterMap(normalizer)](const TracedText &text) {
    constexpr size_t kLongestWhole = 5;
    TracedText result;
    auto replace = [&](std::span<const TracedCharacter> part) {
      std::string bytes;
      for (TracedCharacter character : part)
        bytes += toUtf8(character.code);
      std::optional<std::string_view> found = table.find(bytes);
      if (!found || bytes.size() > kLongestWhole)
        return false;
      for (size_t at = 0; TracedCharacter character : trace(*found)) {
        TracedCharacter old = part[std::min(at++, part.size() - 1)];
        result.push_back({character.code, old.begin, old.end});
      }
      return true;
    };
    for (std::span rest = text; !rest.empty();)
      if (std::span grapheme = takeGrapheme(rest); !replace(grapheme))
        for (const TracedCharacter &character : grapheme)
          if (grapheme.size() == 1 || !replace({&character, 1}))
            result.push_back(character);
    return result;
  };
}

} // namespace

std::string toUtf8(int32_t code) {
  std::array<uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data())};
}

NormalizedText::NormalizedText(const TracedText &characters) {
  for (TracedCharacter character : characters) {
    bytes += toUtf8(character.code);
    origins.resize(bytes.size(), character);
  }
}

std::vector<Piece> NormalizedText::traceBack(std::vector<Piece> pieces) const {
  for (Piece &piece : pieces) {
    uint32_t begin = piece.begin < origins.size() ? origins[piece.begin].begin : origins.back().end;
    piece.end = piece.end > piece.begin ? origins[piece.end - 1].end : begin;
    piece.begin = begin;
  }
  return pieces;
}

void Normalizer::add(const Component &normalizer) {
  if (normalizer.isNull())
    return;
  std::string type = normalizer.type();
  if (type == "Sequence") {
    for (const Component &step : normalizer.children("normalizers"))
      add(step);
  } else if (type == "BertNormalizer") {
    addBertSteps(normalizer);
  } else if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    steps.push_back(inForm(type));
  } else if (type == "Prepend") {
    steps.push_back(prepending(normalizer));
  } else if (type == "Strip") {
    steps.push_back(stripping(normalizer));
  } else if (type == "StripAccents") {
    steps.push_back(dropping("M"));
  } else if (type == "Lowercase") {
    steps.push_back(lowercasing());
  } else if (type == "Replace") {
    steps.push_back(replacing(normalizer));
  } else if (type == "Precompiled") {
    steps.push_back(mapping(normalizer));
  } else {
    normalizer.refuseType();
  }
}

void Normalizer::addBertSteps(const Component &normalizer) {
  normalizer.allowKeys({"clean_text", "handle_chinese_chars", "strip_accents", "lowercase"});
  bool lowercases = normalizer.get("lowercase", true);
  if (normalizer.get("clean_text", true))
    steps.push_back(cleaningControls());
  if (normalizer.get("handle_chinese_chars", true))
    steps.push_back(spacingIdeographs());
  if (normalizer.get("strip_accents", lowercases))
    steps.insert(steps.end(), {inForm("NFD"), dropping("Mn")});
  if (lowercases)
    steps.push_back(lowercasing());
}

NormalizedText Normalizer::apply(std::string_view text) const {
  TracedText characters = trace(text);
  for (const Step &step : steps)
    characters = step(characters);
  return NormalizedText(characters);
}

std::string cleanupSteps(const std::map<std::string, Constant> &settings) {
  auto setting = settings.find(kCleanupSetting);
  if (setting == settings.end())
    return "";
  if (!std::holds_alternative<std::string>(setting->second))
    fail("the setting '{}' must be a string", kCleanupSetting);
  return std::get<std::string>(setting->second);
}

Json describeCleanup(std::string_view names) {
  static const std::map<std::string, std::string> types = {{"nfd", "NFD"},
                                                           {"nfkd", "NFKD"},
                                                           {"strip_accents", "StripAccents"},
                                                           {"lowercase", "Lowercase"}};
  Json steps = Json::array();
  for (const std::string &name : splitAtSpaces(names)) {
    if (name == "quotes")
      for (const char *quote : {"``", "''"})
        steps.push_back({{"type", "Replace"}, {"pattern", {{"String", quote}}}, {"content", "\""}});
    else if (types.contains(name))
      steps.push_back({{"type", types.at(name)}});
    else
      fail("the setting '{}' has the step '{}'; the steps are quotes, nfd, nfkd, strip_accents and "
           "lowercase",
           kCleanupSetting, name);
  }
  return {{"type", "Sequence"}, {"normalizers", steps}};
}

} // namespace weft::runtime
