#include "runtime/commands/Commands.h"
#include "runtime/io/Lines.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

static std::string describePieces(const Tokenizer &tokenizer, std::string_view text) {
  std::vector<int32_t> ids;
  Json names = Json::array(), offsets = Json::array();
  for (Piece piece : tokenizer.encodeStrictly(text)) {
    ids.push_back(piece.id);
    names.push_back(tokenizer.nameOf(piece.id));
    offsets.push_back({piece.begin, piece.end});
  }
  Json line = {
      {"ids", ids}, {"pieces", names}, {"offsets", offsets}, {"text", tokenizer.decode(ids)}};
  return line.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

int runTokenize(Session &session, const Options &options) {
  std::shared_ptr<const Tokenizer> tokenizer = findTokenizer(session.manifest(), options);
  if (!tokenizer)
    refuseMissingTokenizer(options);
  Lines lines(
      {options.data.empty() ? std::vector<std::string>{"-"} : options.data, options.encoding});
  while (std::optional<std::string_view> line = lines.next())
    emitText(describePieces(*tokenizer, *line));
  return 0;
}

} // namespace weft::runtime
