#include "lowering/Schedule/Directives.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

namespace weft {

ArrayRef<const DirectiveKind *> directiveKinds() {
  using namespace directives;
  static constexpr std::array kKinds = {
      &chunk,    &contract,  &split,    &layout,    &store,    &recompute, &fuse,
      &pack,     &registers, &order,    &singleRow, &skip,     &band,      &tile,
      &parallel, &outer,     &parts,    &vectorize, &prefetch, &unroll,    &stretch,
      &place,    &threads,   &inFlight, &owners,    &keyBlock, &block};
  return kKinds;
}

const DirectiveKind *findDirective(StringRef name) {
  for (const DirectiveKind *kind : directiveKinds())
    if (kind->name == name)
      return kind;
  return nullptr;
}

std::string whyMisspelt(const Directive &directive) {
  const DirectiveKind *kind = findDirective(directive.name);
  if (!kind)
    return "there is no directive '" + directive.name + "'" +
           nearestTo(directive.name, llvm::map_to_vector(directiveKinds(), [](auto *each) {
                       return each->name.str();
                     }));
  std::string shape;
  llvm::StringSet<> words;
  for (const Arg &arg : directive.args) {
    shape += !arg.number ? 'w' : arg.word.empty() ? 'n' : 'p';
    if (!arg.word.empty() && !words.insert(arg.word).second)
      return "'" + arg.word + "' is named twice";
    if (arg.number.value_or(1) < 1)
      return "every number in '" + directive.name + "' must be at least 1";
  }
  if (!llvm::Regex(("^(" + kind->shape + ")$").str()).match(shape))
    return "'" + directive.name + "' is written like " + kind->example.str();
  return "";
}

std::vector<Args> numberOptions(ArrayRef<int64_t> numbers) {
  std::vector<Args> options;
  for (int64_t number : numbers)
    options.push_back({{"", number}});
  return options;
}

std::string nearestTo(StringRef word, ArrayRef<std::string> candidates) {
  auto distance = [&](StringRef candidate) { return word.edit_distance_insensitive(candidate); };
  const auto *best = std::ranges::min_element(candidates, {}, distance);
  return best != candidates.end() && distance(*best) <= 1 + word.size() / 5
             ? "; did you mean '" + *best + "'?"
             : "";
}

} // namespace weft
