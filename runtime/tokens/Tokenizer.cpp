#include "runtime/tokens/Tokenizer.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/JsonTokenizer.h"
#include "runtime/tokens/SentencePiece.h"
#include "runtime/tokens/TokenizerConfig.h"
#include "runtime/weights/Weights.h"

#include <algorithm>
#include <array>
#include <utf8proc.h>

namespace weft::runtime {
namespace {

constexpr std::string_view kBlanks = " \t\n\v\f\r";

struct MarkerNames {
  const char *role;
  std::array<std::string_view, 2> spellings;
};

/// In the order of `Marker`.
constexpr std::array<MarkerNames, 6> kMarkerNames = {{{"unk_token", {"<unk>", "[UNK]"}},
                                                      {"cls_token", {"<cls>", "[CLS]"}},
                                                      {"sep_token", {"<sep>", "[SEP]"}},
                                                      {"mask_token", {"<mask>", "[MASK]"}},
                                                      {"eos_token", {"<eod>", "<|endoftext|>"}},
                                                      {"pad_token", {"<pad>", "[PAD]"}}}};

bool isWordStart(std::string_view spelled) {
  constexpr std::string_view kPunctuation = "!\"#$%&()*+,-./:;?@[\\]^_`{|}~";
  return spelled.starts_with(' ') || spelled.starts_with('<') ||
         (spelled.size() == 1 && kPunctuation.find(spelled) != std::string_view::npos);
}

constexpr int kVersion = 1;

} // namespace

std::vector<int32_t> TextTemplate::around(std::span<const int32_t> text) const {
  std::vector<int32_t> ids;
  std::ranges::transform(before, std::back_inserter(ids), &Token::id);
  ids.insert(ids.end(), text.begin(), text.end());
  std::ranges::transform(after, std::back_inserter(ids), &Token::id);
  return ids;
}

std::vector<int32_t> TextTemplate::segments(size_t length) const {
  std::vector<int32_t> all;
  std::ranges::transform(before, std::back_inserter(all), &Token::segment);
  all.insert(all.end(), length, segment);
  std::ranges::transform(after, std::back_inserter(all), &Token::segment);
  return all;
}

std::string_view takeLine(std::string_view &lines) {
  std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(line.size() + 1);
  return line;
}

Tokenizer::Tokenizer(Files contents, std::string name)
    : StoredTokenizer(std::move(contents)), origin(std::move(name)) {
  try {
    Json tokens = ownFile(kTokensFile);
    if (auto json = files().find(kJsonFile); json != files().end())
      model = readJsonTokenizer(json->second, origin);
    else
      model =
          readSentencePiece(files().at(kSentencePieceFile), ownFile(kCleanupFile), tokens, origin);
    specials.resize(model->names.size());
    for (int id = 0; id < std::ssize(model->names); ++id)
      wordStarts.push_back(isWordStart(model->spell(id)));
    for (const auto &[id, token] : model->added)
      specials[id] = token.isSpecial;
    readRoles(tokens);
  } catch (const Json::exception &error) {
    refuseShape(origin, error);
  }
}

void Tokenizer::readRoles(const Json &tokens) {
  std::string path = Path(origin).replace_filename(kTokensFile);
  auto idIn = [&](const Json &value) {
    int32_t id = wholeNumberIn(value, path);
    if (id < 0 || id >= size())
      fail("{}: has the id {}, which the vocabulary lacks", path, id);
    return id;
  };
  Json roles = tokens.value("special_tokens", Json());
  for (const auto &[role, id] : roles.items())
    named[role] = idIn(id);
  for (const Json &id : tokens.value("end_tokens", Json()))
    ends.push_back(idIn(id));
  if (std::optional<int32_t> end = find(Marker::EndOfText);
      end && std::ranges::count(ends, *end) == 0)
    ends.push_back(*end);
}

void Tokenizer::addFile(Files &files, const char *name, Json contents) {
  if (contents.empty())
    return;
  contents["format"] = "weft";
  contents["version"] = kVersion;
  files[name] = contents.dump(2) + "\n";
}

Json Tokenizer::ownFile(const char *name) const {
  auto file = files().find(name);
  if (file == files().end())
    return Json::object();
  std::string path = Path(origin).replace_filename(name);
  Json json = parseJson(file->second, path);
  if (json.at("version") != kVersion)
    fail("{}: has format version {}, and this program reads version {}", path,
         json["version"].dump(), kVersion);
  return json;
}

std::shared_ptr<const Tokenizer> Tokenizer::load(const Path &file) {
  if (file.filename() == kJsonFile && exists(file))
    return findIn(file.parent_path());
  const char *kind = file.extension() == ".json" ? kJsonFile : kSentencePieceFile;
  return std::make_shared<Tokenizer>(Files{{kind, readFile(file)}}, file);
}

std::shared_ptr<const Tokenizer> Tokenizer::findIn(const Path &folder) {
  Path main = mainFileIn(folder);
  if (main.empty())
    return nullptr;
  if (main.filename() == kJsonFile && exists(folder / TokenizerConfig::kFile) &&
      !exists(folder / kWeightsFile)) {
    try {
      return TokenizerConfig(folder).apply(readJsonObject(main), main);
    } catch (const Json::exception &error) {
      refuseShape(main, error);
    }
  }
  return std::make_shared<Tokenizer>(readIn(folder)->files(), main);
}

std::shared_ptr<const Tokenizer> Tokenizer::withCleanup(const Json &normalizer) const {
  Files all = files();
  if (!normalizer.at("normalizers").empty())
    addFile(all, kCleanupFile, {{"normalizer", normalizer}});
  return std::make_shared<Tokenizer>(std::move(all), origin);
}

std::shared_ptr<const Tokenizer> Tokenizer::readingMarkers() const {
  auto copy = std::make_shared<Tokenizer>(*this);
  copy->findsSpecial = true;
  return copy;
}

std::vector<Piece> Tokenizer::encode(std::string_view text) const {
  std::vector<Piece> pieces = encodeStrictly(text);
  for (size_t at = 0; at < pieces.size(); ++at) {
    uint32_t &end = pieces[at].end;
    size_t limit = at + 1 < pieces.size() ? pieces[at + 1].begin : text.size();
    for (std::string_view rest = text.substr(end, limit - std::min<size_t>(end, limit));
         !rest.empty() && *utf8proc_category_string(takeCharacter(rest)) == 'M';)
      end = static_cast<uint32_t>(rest.begin() - text.begin());
  }
  return pieces;
}

std::vector<Piece> Tokenizer::encodeFramed(std::string_view text,
                                           std::span<const std::string_view> quoted) const {
  return model->encode(text, [&](Piece piece) {
    auto next = std::ranges::upper_bound(quoted, text.begin() + piece.begin, {},
                                         [](std::string_view part) { return part.end(); });
    return findsSpecial || next == quoted.end() || next->begin() >= text.begin() + piece.end;
  });
}

std::vector<Piece> Tokenizer::encodeStrictly(std::string_view text) const {
  std::vector<Piece> pieces = model->encode(text, [&](Piece) { return findsSpecial; });
  for (Piece &piece : pieces)
    if (size_t first = text.substr(0, piece.end).find_first_not_of(kBlanks, piece.begin);
        first != std::string_view::npos)
      piece.begin = first;
  return pieces;
}

std::vector<int32_t> Tokenizer::ids(std::string_view text) const {
  std::vector<int32_t> result;
  for (Piece piece : encode(text))
    result.push_back(piece.id);
  return result;
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  std::string bytes, text;
  for (bool isFirst = true; int32_t id : ids)
    bytes += id >= 0 && id < size() ? model->write(id, std::exchange(isFirst, false)) : spell(id);
  for (std::string_view rest = bytes; !rest.empty();) {
    size_t valid = validUtf8Prefix(rest);
    text += rest.substr(0, valid);
    rest.remove_prefix(valid);
    if (rest.empty())
      break;
    text += "\ufffd";
    // A character that was cut short is one fault, however many bytes it has.
    bool isCutShort = static_cast<uint8_t>(rest.front()) >= 0xe0;
    do
      rest.remove_prefix(1);
    while (isCutShort && !rest.empty() && (rest.front() & 0xc0) == 0x80);
  }
  return text;
}

std::string Tokenizer::spell(int id) const {
  return id >= 0 && id < size() ? model->spell(id) : formatted(" <unused {}>", id);
}

const std::string &Tokenizer::nameOf(int id) const { return model->names[id]; }

const std::map<int32_t, AddedToken> &Tokenizer::addedTokens() const { return model->added; }

const TextTemplate &Tokenizer::textTemplate() const { return model->textTemplate; }

std::optional<int32_t> Tokenizer::findSpelled(std::string_view spelling) const {
  for (const auto &[id, token] : model->added)
    if (token.text == spelling)
      return id;
  return std::nullopt;
}

std::optional<int32_t> Tokenizer::find(Marker marker) const {
  if (marker == Marker::Unknown)
    return model->unknown;
  const auto &[role, spellings] = kMarkerNames[static_cast<int>(marker)];
  // Beside a token for the end of a document, the eos_token ends a sentence.
  bool hasDocumentEnd = marker == Marker::EndOfText && findSpelled(spellings.front());
  if (auto id = named.find(role); id != named.end() && !hasDocumentEnd)
    return id->second;
  for (std::string_view spelling : spellings)
    if (std::optional<int32_t> id = findSpelled(spelling))
      return id;
  const auto &[before, after, segment] = textTemplate();
  if (before.size() == 1 && after.size() == 1 &&
      (marker == Marker::Classification || marker == Marker::Separator))
    return (marker == Marker::Classification ? before : after).front().id;
  return std::nullopt;
}

int32_t Tokenizer::require(Marker marker) const {
  if (std::optional<int32_t> id = find(marker))
    return *id;
  const auto &[role, spellings] = kMarkerNames[static_cast<int>(marker)];
  fail("{}: has no token {}, and no {}", origin, fmt::join(spellings, " or "), role);
}

int32_t Tokenizer::opening() const {
  if (named.contains("bos_token") && !textTemplate().before.empty())
    return textTemplate().before.front().id;
  if (std::optional<int32_t> end = find(Marker::EndOfText))
    return *end;
  for (int32_t id = 0; id < size(); ++id)
    if (model->spell(id) == "\n")
      return id;
  std::optional<int32_t> separator = find(Marker::Separator);
  return separator ? *separator : require(Marker::Unknown);
}

} // namespace weft::runtime
