#include "runtime/tokens/Tokenizer.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/JsonTokenizer.h"
#include "runtime/tokens/SentencePiece.h"

#include <algorithm>
#include <array>

namespace weft::runtime {
namespace {

constexpr std::array kStoredFiles = {Tokenizer::kSentencePieceFile, Tokenizer::kJsonFile,
                                     Tokenizer::kCleanupFile};

/// In the order of `Marker`.
constexpr std::array<std::array<std::string_view, 2>, 6> kMarkerSpellings = {
    {{"<unk>", "[UNK]"},
     {"<cls>", "[CLS]"},
     {"<sep>", "[SEP]"},
     {"<mask>", "[MASK]"},
     {"<eod>", "<|endoftext|>"},
     {"<pad>", "[PAD]"}}};

bool isWordStart(std::string_view spelled) {
  constexpr std::string_view kPunctuation = "!\"#$%&()*+,-./:;?@[\\]^_`{|}~";
  return spelled.starts_with(' ') || spelled.starts_with('<') ||
         (spelled.size() == 1 && kPunctuation.find(spelled) != std::string_view::npos);
}

constexpr int kCleanupVersion = 1;

Normalizer readCleanup(const Tokenizer::Files &files, const Path &origin) {
  Normalizer cleanup;
  if (auto file = files.find(Tokenizer::kCleanupFile); file != files.end()) {
    Path path = origin.parent_path() / file->first;
    Json json = parseJson(file->second, path.string());
    if (json.at("version") != kCleanupVersion)
      fail("{}: has format version {}, and this program reads version {}", path.string(),
           json["version"].dump(), kCleanupVersion);
    cleanup.add({json.at("normalizer"), path, "normalizer"});
  }
  return cleanup;
}

std::shared_ptr<const PieceModel> readModel(const Tokenizer::Files &files,
                                            const std::string &name) {
  try {
    if (auto json = files.find(Tokenizer::kJsonFile); json != files.end())
      return readJsonTokenizer(json->second, name);
    return readSentencePiece(files.at(Tokenizer::kSentencePieceFile), readCleanup(files, name),
                             name);
  } catch (const Json::exception &error) {
    refuseShape(name, error);
  }
}

} // namespace

std::string_view takeLine(std::string_view &lines) {
  std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(line.size() + 1);
  return line;
}

Tokenizer::Tokenizer(Files files, std::string name)
    : stored(std::move(files)), origin(std::move(name)), model(readModel(stored, origin)),
      specials(model->names.size()) {
  for (int id = 0; id < std::ssize(model->names); ++id)
    wordStarts.push_back(isWordStart(model->spell(id)));
  for (const AddedToken &token : model->added)
    specials[token.id] = token.isSpecial;
  auto plain = std::make_shared<std::vector<AddedToken>>(model->added);
  std::erase_if(*plain, [](const AddedToken &token) { return token.isSpecial; });
  sought = std::move(plain);
}

std::shared_ptr<const Tokenizer> Tokenizer::load(const Path &file) {
  const char *kind = file.extension() == ".json" ? kJsonFile : kSentencePieceFile;
  return std::make_shared<Tokenizer>(Files{{kind, readFile(file)}}, file);
}

std::shared_ptr<const Tokenizer> Tokenizer::findIn(const Path &folder) {
  Files files;
  for (const char *name : kStoredFiles)
    if (exists(folder / name))
      files[name] = readFile(folder / name);
  for (const char *name : {kJsonFile, kSentencePieceFile})
    if (files.contains(name))
      return std::make_shared<Tokenizer>(std::move(files), folder / name);
  return nullptr;
}

void Tokenizer::removeFrom(const Path &folder) {
  for (const char *name : kStoredFiles)
    remove(folder / name);
}

void Tokenizer::saveIn(const Path &folder) const {
  for (const char *name : kStoredFiles)
    if (auto file = stored.find(name); file != stored.end())
      writeFile(folder / name, file->second);
    else
      remove(folder / name);
}

std::shared_ptr<const Tokenizer> Tokenizer::withCleanup(const Json &normalizer) const {
  Files files = stored;
  if (!normalizer.at("normalizers").empty())
    files[kCleanupFile] =
        Json{{"format", "weft"}, {"version", kCleanupVersion}, {"normalizer", normalizer}}.dump(2) +
        "\n";
  return std::make_shared<Tokenizer>(std::move(files), origin);
}

std::shared_ptr<const Tokenizer> Tokenizer::readingMarkers() const {
  auto copy = std::make_shared<Tokenizer>(*this);
  copy->sought = {model, &model->added};
  return copy;
}

std::vector<Piece> Tokenizer::encode(std::string_view text) const {
  std::vector<Piece> pieces =
      encodeAround(*sought, text, [&](std::string_view part) { return model->encode(part); });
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

std::optional<int32_t> Tokenizer::find(Marker marker) const {
  if (marker == Marker::Unknown)
    return model->unknown;
  for (std::string_view spelling : kMarkerSpellings[static_cast<int>(marker)])
    if (auto token = std::ranges::find(model->added, spelling, &AddedToken::text);
        token != model->added.end())
      return token->id;
  return std::nullopt;
}

int32_t Tokenizer::require(Marker marker) const {
  if (std::optional<int32_t> id = find(marker))
    return *id;
  fail("{}: has no piece {}", origin,
       fmt::join(kMarkerSpellings[static_cast<int>(marker)], " or "));
}

int32_t Tokenizer::opening() const {
  if (std::optional<int32_t> end = find(Marker::EndOfText))
    return *end;
  for (int32_t id = 0; id < size(); ++id)
    if (model->spell(id) == "\n")
      return id;
  std::optional<int32_t> separator = find(Marker::Separator);
  return separator ? *separator : require(Marker::Unknown);
}

} // namespace weft::runtime
