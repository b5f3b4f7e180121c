#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"
#include "runtime/tokens/SentencePiece.h"
#include "runtime/tokens/SentencePieceLibrary.h"

#include <algorithm>
#include <sentencepiece_trainer.h>
#include <span>
#include <utf8proc.h>

namespace weft::runtime {
namespace {

/// Training takes time in proportion to its text, and gains little from more than this.
constexpr double kSampleBytesPerPiece = 256, kLeastSampleBytes = 1 << 20;

bool hasLetterOrDigit(std::string_view text) {
  while (!text.empty())
    if (char kind = *utf8proc_category_string(takeCharacter(text)); kind == 'L' || kind == 'N')
      return true;
  return false;
}

/// A line, or a part of one that the trainer would skip for its length.
std::string_view takeSentence(std::string_view &lines) {
  if (lines.substr(0, TextReader::kMaxPartBytes + 1).find('\n') != std::string_view::npos)
    return takeLine(lines);
  std::string_view part = lines.substr(0, TextReader::kMaxPartBytes);
  part = part.substr(0, std::max<size_t>(validUtf8Prefix(part), 1));
  lines.remove_prefix(part.size());
  return part;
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
      if (std::string_view candidate = takeSentence(lines); random.unit() < share)
        line = candidate;
    // The trainer deletes what spells a special token, and would then not know its characters.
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
    fail("{}: its characters need a vocabulary of at least {} tokens, and the model has {}", name,
         std::stoll(std::string(cause.substr(at + kBeforeNeeded.size()))), pieces);
  fail("{}: cannot train a tokenizer of {} tokens on this text: {}", name, pieces, cause);
}

} // namespace

std::shared_ptr<const Tokenizer> learnPieces(std::string_view lines, const std::string &name,
                                             int64_t pieces, uint64_t seed) {
  if (pieces <= std::ssize(kSpecialPieces))
    fail("a vocabulary of {} has no room for text beside the {} special tokens", pieces,
         kSpecialPieces.size());
  Sample sample(
      lines, std::max(kLeastSampleBytes, kSampleBytesPerPiece * static_cast<double>(pieces)), seed);
  // The trainer ends the process if its normalisation leaves it nothing.
  for (Sample ahead = sample; !hasLetterOrDigit(ahead.value()); ahead.Next())
    if (ahead.done())
      fail("{}: has no letters or digits to train a tokenizer on", name);
  loadSentencePieceLibrary();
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
  return std::make_shared<Tokenizer>(
      Tokenizer::Files{{Tokenizer::kSentencePieceFile, std::move(serialized)}},
      "the tokenizer trained on " + name);
}

} // namespace weft::runtime
