#include "runtime/tokens/ChatFormat.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/AddedTokens.h"

namespace weft::runtime {

constexpr const char *kAssistant = "assistant";

ChatFormat::ChatFormat(const Tokenizer &tokenizer) : tokenizer(tokenizer) {
  Json tokens = tokenizer.ownFile(Tokenizer::kTokensFile);
  if (!tokens.contains("chat"))
    fail("{}: has no chat template{}", tokenizer.name(),
         tokens["options"].contains("chat_template")
             ? " that Weft can follow; import the checkpoint again, and see its notes"
             : ", so the model was not made for conversations; 'generate' continues a text");
  try {
    joints = tokens["chat"].at("joints").get<std::map<std::string, std::string>>();
    trimmedRoles = tokens["chat"].at("trimmed").get<std::set<std::string>>();
  } catch (const Json::exception &error) {
    refuseShape(tokenizer.name(), error);
  }
}

ChatFormat::ChatFormat(const Tokenizer &tokenizer, const std::string &opening,
                       const std::string &closing)
    : tokenizer(tokenizer) {
  std::string start;
  for (const TextTemplate::Token &token : tokenizer.textTemplate().before)
    start += tokenizer.nameOf(token.id);
  for (std::string from : {"start", "system", "user", kAssistant, "tool"}) {
    std::string before = from == "start" ? start : withEach(closing, "ROLE", from);
    for (const char *to : {"system", "user", kAssistant, "tool"})
      joints[from + " " + to] = before + withEach(opening, "ROLE", to);
    joints[from + " answer"] = joints[from + " last"] = joints[from + " " + kAssistant];
    joints[from + " end"] = before;
  }
}

const std::string &ChatFormat::joint(const std::string &from, const std::string &to,
                                     const std::string &place) const {
  auto found = joints.find(from + " " + to);
  if (found == joints.end())
    fail("{}: the chat template has no place for {} {}", place,
         to == "answer" || to == "last" ? "an answer" : "a message of the role '" + to + "'",
         from == "start" ? "at the start" : "after one of the role '" + from + "'");
  return found->second;
}

ChatFormat::Encoded ChatFormat::encode(std::span<const Message> messages, const std::string &place,
                                       bool asks) const {
  std::string text, from = "start";
  std::vector<std::pair<size_t, size_t>> bounds;
  for (const Message &message : messages) {
    bool isLastAnswer = !asks && message.role == kAssistant && &message == &messages.back();
    text += joint(from, isLastAnswer ? "last" : message.role, place);
    size_t begin = text.size();
    text += trimmedRoles.contains(message.role) ? withoutWhiteSpaceAround(message.content)
                                                : message.content;
    bounds.emplace_back(begin, text.size());
    from = message.role;
  }
  text += joint(from, from != kAssistant ? "answer" : (asks ? "last" : "end"), place);
  // One text, since a token may lie across the edge of a message.
  std::vector<std::string_view> contents;
  contents.reserve(bounds.size());
  for (auto [begin, end] : bounds)
    contents.push_back(std::string_view(text).substr(begin, end - begin));
  std::vector<Piece> pieces = tokenizer.encodeFramed(text, contents);

  Encoded encoded{{}, std::vector<int32_t>(pieces.size())};
  std::ranges::transform(pieces, std::back_inserter(encoded.tokens), &Piece::id);
  for (size_t index = 0; index < messages.size(); ++index) {
    if (messages[index].role != kAssistant)
      continue;
    auto [begin, end] = bounds[index];
    size_t next = index + 1 < messages.size() ? bounds[index + 1].first : text.size();
    auto first = std::ranges::upper_bound(pieces, begin, {}, &Piece::end);
    auto last = std::ranges::lower_bound(pieces, end, {}, &Piece::begin);
    // A model must learn to end its answer, but not what follows the token that does.
    auto beyond = std::ranges::lower_bound(pieces, next, {}, &Piece::begin);
    auto closing =
        std::find_if(last, beyond, [&](Piece piece) { return tokenizer.isSpecial(piece.id); });
    for (last = closing == beyond ? std::min(last + 1, beyond) : closing + 1; first < last; ++first)
      encoded.answers[first - pieces.begin()] = 1;
  }
  return encoded;
}

} // namespace weft::runtime
