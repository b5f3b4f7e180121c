#include "runtime/data/Tokenizer.h"

#include "runtime/data/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"

#include <algorithm>
#include <array>
#include <sentencepiece_trainer.h>
#include <span>
#include <utf8proc.h>

namespace weft::runtime {
namespace {

/// In the order of their ids. SentencePiece itself defines the first three.
constexpr std::array<std::string_view, 9> kSpecialPieces = {
    "<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"};
constexpr std::string_view kWordMark = "▁";

/// Training takes time in proportion to its text, and gains little from more than this.
constexpr double kSampleBytesPerPiece = 256, kLeastSampleBytes = 1 << 20;

bool isWordStart(std::string_view piece) {
  constexpr std::string_view kPunctuation = "!\"#$%&()*+,-./:;?@[\\]^_`{|}~";
  return piece.starts_with(kWordMark) || piece.starts_with('<') ||
         (piece.size() == 1 && kPunctuation.find(piece) != std::string_view::npos);
}

bool hasLetterOrDigit(std::string_view text) {
  while (!text.empty())
    if (char kind = *utf8proc_category_string(takeCharacter(text)); kind == 'L' || kind == 'N')
      return true;
  return false;
}

/// A random share of the lines of a text, as the trainer reads them.
class Sample : public sentencepiece::SentenceIterator {
public:
  Sample(std::string_view lines, double bytes, uint64_t seed)
      : lines(lines), share(bytes / static_cast<double>(lines.size())),
        random(seed, Purpose::TokenizerSample) {
    advance();
  }

  bool done() const override { return line.empty(); }
  void Next() override { advance(); }
  const std::string &value() const override { return line; }
  sentencepiece::util::Status status() const override { return {}; }

private:
  void advance() {
    line.clear();
    while (line.empty() && !lines.empty())
      if (std::string_view candidate = takeLine(lines); random.unit() < share)
        line = candidate;
    // The trainer deletes what spells a special piece, and would then not know its characters.
    for (std::string_view special : kSpecialPieces)
      for (size_t at = 0; (at = line.find(special, at)) != std::string::npos;)
        line.insert(at + special.size() - 1, " ");
  }

  std::string_view lines;
  double share;
  Random random;
  std::string line;
};

[[noreturn]] void refuseTraining(const std::string &name, int64_t pieces, std::string_view cause) {
  constexpr std::string_view kBeforeNeeded = " vs ";
  size_t at = cause.find(kBeforeNeeded);
  if (cause.find("required_chars") != std::string_view::npos && at != std::string_view::npos)
    fail("{}: its characters need a vocabulary of at least {} pieces, and the model has {}", name,
         std::stoll(std::string(cause.substr(at + kBeforeNeeded.size()))), pieces);
  fail("{}: cannot train a tokenizer of {} pieces on this text: {}", name, pieces, cause);
}

} // namespace

std::string_view takeLine(std::string_view &lines) {
  std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(line.size() + 1);
  return line;
}

Tokenizer::Tokenizer(std::string serialized, std::string name)
    : model(std::move(serialized)), origin(std::move(name)),
      processor(std::make_unique<sentencepiece::SentencePieceProcessor>()) {
  if (!processor->LoadFromSerializedProto(model).ok())
    fail("{}: is not a SentencePiece model", origin);
  unknown = processor->unk_id();
  classification = findPiece("<cls>");
  separator = findPiece("<sep>");
  endOfDocument = findPiece("<eod>");
  for (int id = 0; id < processor->GetPieceSize(); ++id)
    wordStarts.push_back(isWordStart(processor->IdToPiece(id)));
}

Tokenizer::~Tokenizer() = default;

int Tokenizer::findPiece(const std::string &piece) const {
  int id = processor->PieceToId(piece);
  if (processor->IsUnknown(id))
    fail("{}: has no piece {}", origin, piece);
  return id;
}

std::shared_ptr<const Tokenizer> Tokenizer::load(const Path &path) {
  return std::make_shared<Tokenizer>(readFile(path), path);
}

std::shared_ptr<const Tokenizer> Tokenizer::train(std::string_view lines, const std::string &name,
                                                  int64_t pieces, uint64_t seed) {
  if (pieces <= std::ssize(kSpecialPieces))
    fail("a vocabulary of {} has no room for text beside the {} special pieces", pieces,
         kSpecialPieces.size());
  Sample sample(
      lines, std::max(kLeastSampleBytes, kSampleBytesPerPiece * static_cast<double>(pieces)), seed);
  // The trainer ends the process if its normalisation leaves it nothing.
  for (Sample ahead = sample; !hasLetterOrDigit(ahead.value()); ahead.Next())
    if (ahead.done())
      fail("{}: has no letters or digits to train a tokenizer on", name);
  std::string serialized;
  sentencepiece::util::Status status = sentencepiece::SentencePieceTrainer::Train(
      {{"vocab_size", std::to_string(pieces)},
       {"hard_vocab_limit", "false"},
       {"control_symbols", formatted("{}", fmt::join(std::span(kSpecialPieces).subspan(3), ","))},
       {"character_coverage", "0.99995"},
       {"max_sentence_length", "16384"},
       // The result depends on this number, so it cannot follow the machine.
       {"num_threads", "4"},
       {"minloglevel", "2"}},
      &sample, &serialized);
  if (!status.ok())
    refuseTraining(name, pieces, status.message());
  return std::make_shared<Tokenizer>(std::move(serialized), "the tokenizer trained on " + name);
}

std::vector<int> Tokenizer::encode(std::string_view text) const {
  std::vector<int> pieces, ids;
  if (sentencepiece::util::Status status = processor->Encode(text, &pieces); !status.ok())
    fail("{}: cannot encode '{:.40}': {}", origin, text, status.message());
  for (int id : pieces) {
    const std::string &piece = processor->IdToPiece(id);
    if (processor->IsUnknown(id) || std::ranges::count(kSpecialPieces, piece) == 0)
      ids.push_back(id);
    else
      for (const char &character : piece)
        ids.push_back(processor->PieceToId({&character, 1}));
  }
  return ids;
}

std::string Tokenizer::spell(int id) const {
  if (id < 0 || id >= size())
    return formatted(" <unused {}>", id);
  std::string text = processor->IdToPiece(id);
  if (processor->IsControl(id))
    return " " + text;
  for (size_t at = 0; (at = text.find(kWordMark, at)) != std::string::npos;)
    text.replace(at, kWordMark.size(), " ");
  return text;
}

} // namespace weft::runtime
