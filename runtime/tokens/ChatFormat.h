#pragma once

#include "runtime/support/Json.h"
#include "runtime/tokens/Tokenizer.h"

#include <set>

namespace weft::runtime {

struct Message {
  std::string role, content;
};

/// A chat template, as the text that stands between each two messages.
class ChatFormat {
public:
  /// Its tokens, and for each whether the assistant says it.
  struct Encoded {
    std::vector<int32_t> tokens, answers;
  };

  /// The one that an import found for the tokenizer. Refuses one that has none.
  explicit ChatFormat(const Tokenizer &tokenizer);
  /// Each message stands between these two, in which ROLE is its role.
  ChatFormat(const Tokenizer &tokenizer, const std::string &opening, const std::string &closing);

  /// With `asks`, or if the last message is not the assistant's, the tokens end with the opening of
  /// an answer. `place` begins a refusal.
  Encoded encode(std::span<const Message> messages, const std::string &place,
                 bool asks = false) const;

private:
  const std::string &joint(const std::string &from, const std::string &to,
                           const std::string &place) const;

  const Tokenizer &tokenizer;
  /// By "FROM TO". Beside the roles there are `start`, `end`, `answer` for one that is yet to be
  /// written, and `last` for one that ends a conversation.
  std::map<std::string, std::string> joints;
  /// The roles whose messages lose the white space around them.
  std::set<std::string> trimmedRoles;
};

} // namespace weft::runtime
