#include "runtime/generate/Continuation.h"

#include <algorithm>
#include <utility>

namespace weft::runtime {

void Continuation::add(int32_t piece) {
  if (over)
    return;
  all.push_back(piece);
  if (!tokenizer)
    return;
  hasEndToken = std::ranges::count(ends, piece) > 0;
  if (!hasEndToken || !tokenizer->isSpecial(piece)) {
    pieces.push_back(piece);
    spell(/*isLast=*/false);
  }
  over |= hasEndToken && piece != ends.front();
}

void Continuation::spell(bool isLast) {
  constexpr std::string_view kReplacement = "\xef\xbf\xbd";
  // A token's spelling depends on whether one comes before it.
  std::span<const int32_t> recent = std::span(pieces).subspan(context);
  std::string before = tokenizer->decode(recent.first(spelled - context)),
              now = tokenizer->decode(recent);
  if (!isLast && (now.ends_with(kReplacement) || now.size() <= before.size()))
    return;
  context = std::exchange(spelled, pieces.size());
  size_t old = text.size();
  text += now.substr(std::ranges::mismatch(now, before).in1 - now.begin());
  size_t end = std::string::npos;
  for (const std::string &stop : stops)
    end = std::min(end, text.find(stop, old - std::min(old, stop.size())));
  over |= end != std::string::npos;
  text.resize(std::min(end, text.size()));
}

std::string Continuation::take(bool isLast) {
  if (isLast && spelled < pieces.size())
    spell(isLast);
  auto mayStopAt = [&](size_t at) {
    return std::ranges::any_of(stops,
                               [&](std::string_view stop) { return stop.starts_with(&text[at]); });
  };
  size_t begin = taken;
  while (taken < text.size() && (isLast || !mayStopAt(taken)))
    ++taken;
  return text.substr(begin, taken - begin);
}

} // namespace weft::runtime
