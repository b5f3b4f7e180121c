#include "runtime/tokens/Normalizer.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/CharacterMap.h"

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

/// A step in which `expand(code, put)` calls `put` for each code point that `code` becomes. The
/// bytes of one that becomes nothing go to the character before it, as an accent's should.
template <typename Expand>
Normalizer::Step eachCharacter(Expand expand) {
  return [expand](const TracedText &text) {
    TracedText result;
    for (TracedCharacter from : text) {
      size_t before = result.size();
      expand(from.code, [&](int32_t code) { result.push_back({code, from.begin, from.end}); });
      if (result.size() == before && before > 0)
        result.back().end = from.end;
    }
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

Normalizer::Step decomposing(int options) {
  return eachCharacter([options](int32_t code, auto put) {
    std::array<int32_t, 18> parts{};
    ptrdiff_t count = utf8proc_decompose_char(code, parts.data(), parts.size(),
                                              static_cast<utf8proc_option_t>(options), nullptr);
    std::ranges::for_each(std::span(parts).first(count), put);
  });
}

/// Unicode's canonical order. The bytes stay where they were, so that offsets never run backwards.
TracedText orderMarks(const TracedText &text) {
  TracedText result = text;
  std::multimap<int, int32_t> run;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (int order = at < text.size() ? utf8proc_get_property(text[at].code)->combining_class : 0) {
      run.emplace(order, text[at].code);
      continue;
    }
    for (size_t next = at - run.size(); const auto &[order, code] : run)
      result[next++].code = code;
    run.clear();
  }
  return result;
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

Normalizer::Step replacing(const Component &normalizer) {
  TracedText pattern = trace(normalizer.child("pattern").get<std::string>("String", ""));
  if (pattern.empty())
    normalizer.refuse("pattern");
  return [pattern,
          content = trace(normalizer.get<std::string>("content", ""))](const TracedText &text) {
    TracedText result;
    for (std::span rest = text; !rest.empty();) {
      std::span head = rest.first(std::min(rest.size(), pattern.size()));
      bool matches =
          std::ranges::equal(head, pattern, {}, &TracedCharacter::code, &TracedCharacter::code);
      if (matches)
        for (TracedCharacter character : content)
          result.push_back({character.code, head.front().begin, head.back().end});
      else
        result.push_back(rest.front());
      rest = rest.subspan(matches ? head.size() : 1);
    }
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
      for (TracedCharacter character : trace(*found))
        result.push_back({character.code, part.front().begin, part.back().end});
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
  } else if (type == "NFD" || type == "NFKD") {
    steps.push_back(decomposing(UTF8PROC_DECOMPOSE | (type == "NFKD" ? UTF8PROC_COMPAT : 0)));
    steps.emplace_back(orderMarks);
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
    steps.insert(steps.end(), {decomposing(UTF8PROC_DECOMPOSE), orderMarks, dropping("Mn")});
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
