#include "runtime/serve/PrefixCache.h"

#include "runtime/session/Sizes.h"

#include <cstring>

namespace weft::runtime {

/// Each has mappings of its own for every memory.
constexpr size_t kMostPrefixes = 32;

/// The options of the library's `generation`, each with a value that is not its default.
static const OptionTexts &optionsOfDraws() {
  static const OptionTexts kOptions = {{"--greedy", "true"}, {"--temperature", "0.5"},
                                       {"--top-k", "2"},     {"--top-p", "0.5"},
                                       {"--min-p", "0.5"},   {"--repetition-penalty", "1.5"},
                                       {"--length", "2"},    {"--length-penalty", "0.5"},
                                       {"--beams", "2"},     {"--logprobs", "true"}};
  return kOptions;
}

OptionTexts optionsOfReading(OptionTexts all) {
  std::erase_if(all, [](const auto &option) { return optionsOfDraws().contains(option.first); });
  return all;
}

size_t Reading::commonWith(const Reading &other, size_t most) const {
  if (options != other.options)
    return 0;
  std::span mine(tokens.data(), std::min(read, most));
  size_t common = std::ranges::mismatch(mine, other.tokens).in1 - mine.begin();
  return common - common % kChunkTokens;
}

bool readsCausally(TextTask &run, const Generator &generator) {
  constexpr int32_t kHalf = 8;
  const Manifest &manifest = run.session.manifest();
  if (generator.hasEncoder() || countArgument(run.stage, "spare", 0) > 0 || !run.task.carryMemory ||
      !run.function.loops || run.function.readsAcrossBatch)
    return false;
  auto vocabulary = static_cast<int32_t>(manifest.dims[dimArgument(run.stage, "vocab")].size);
  auto rowsOf = [&](int32_t variant, const OptionTexts &options) {
    std::vector<int32_t> tokens(size_t{2} * kHalf);
    for (int32_t at = 0; at < 2 * kHalf; ++at)
      tokens[at] = (at < kHalf ? at : at + variant) % vocabulary;
    Batch batch;
    generator.addPrompt(tokens, {std::make_shared<std::string>("a trial prompt")}, batch);
    Memory memory(Memory::Mode::Carried);
    run.session.setOptions(options);
    runPrediction(run.session, run.task, std::move(batch), {.seed = static_cast<uint64_t>(variant)},
                  [](const Frame &, int, int) {}, {&memory, [](int) { return true; }});
    run.session.setOptions({});
    PackedMemory packed;
    for (const auto &[global, rows] : memory.globals)
      packed[global] = rows.pack();
    return packed;
  };
  OptionTexts others = optionsOfDraws();
  // A task may have an option of its own under such a name.
  std::erase_if(others, [&](const auto &other) {
    auto option = std::ranges::find(run.task.options, other.first, &TaskOption::flag);
    double value = numberIn(other.second).value_or(1);
    return option == run.task.options.end() || !option->choices.empty() ||
           value < option->least.value_or(value) || value > option->most.value_or(value) ||
           (option->element == Element::Int && value != std::floor(value));
  });
  PackedMemory one = rowsOf(0, {}), other = rowsOf(1, others);
  return !one.empty() && std::ranges::all_of(one, [&](const auto &memory) {
    const auto &[global, packed] = memory;
    bool hasLimit = manifest.dims[rowsAfterCall(manifest, global)].formula.size() > 1;
    return !hasLimit && packed.rows == std::vector{2 * kHalf} &&
           other[global].rows == packed.rows &&
           std::memcmp(packed.elements.data(), other[global].elements.data(),
                       packed.elements.size() / 2 * sizeof(float)) == 0;
  });
}

std::vector<int64_t> PrefixCache::add(Reading reading, size_t bytes) {
  if (const Reading *same = find(reading, reading.read);
      bytes > mostBytes || (same && same->commonWith(reading, reading.read) == reading.read))
    return {reading.id};
  std::vector<int64_t> dropped;
  std::erase_if(entries, [&](const auto &entry) {
    bool isCovered = reading.commonWith(entry.first, entry.first.read) == entry.first.read;
    if (isCovered)
      dropped.push_back(entry.first.id);
    return isCovered;
  });
  entries.emplace_front(std::move(reading), bytes);
  for (; entries.size() > kMostPrefixes || this->bytes() > mostBytes; entries.pop_back())
    dropped.push_back(entries.back().first.id);
  return dropped;
}

const Reading *PrefixCache::find(const Reading &wanted, size_t most) {
  auto common = [&](const auto &entry) { return entry.first.commonWith(wanted, most); };
  auto best = std::ranges::max_element(entries, {}, common);
  if (best == entries.end() || common(*best) == 0)
    return nullptr;
  entries.splice(entries.begin(), entries, best);
  return &best->first;
}

size_t PrefixCache::bytes() const {
  size_t sum = 0;
  for (const auto &[reading, size] : entries)
    sum += size;
  return sum;
}

} // namespace weft::runtime
