#include "runtime/native/LoopStack.h"

#include <algorithm>
#include <numeric>

namespace weft::runtime {

bool LoopStack::advance(const NativeFunction::Loop &loop) {
  if (open == 0 || levels[open - 1].loop != &loop) {
    levels.resize(std::max<size_t>(levels.size(), open + 1));
    Level &entered = levels[open++];
    entered.loop = &loop;
    entered.step = -1;
    std::swap(entered.outer, extents);
    entered.takers.resize(entered.outer.examples());
    std::iota(entered.takers.begin(), entered.takers.end(), 0);
  }
  Level &level = levels[open - 1];
  ++level.step;
  size_t finished = std::erase_if(level.takers, [&](int example) {
    return level.outer.elements(loop.positions, example) <= level.step;
  });
  if (level.takers.empty()) {
    std::swap(level.outer, extents);
    --open;
    return false;
  }
  if (finished > 0 || level.step == 0)
    extents.select(level.outer, level.takers);
  return true;
}

int LoopStack::exampleAt(int depth, int example) const {
  for (int level = open; level > depth; --level)
    example = levels[level - 1].takers[example];
  return example;
}

void LoopStack::findStarts(const Launch::Operand &operand, Starts own,
                           std::vector<int64_t> &starts) const {
  const Launch::View &view = operand.view.value();
  const Extents &laidOut = extentsAt(view.depth);
  starts.clear();
  for (int taker = 0; taker < extents.examples(); ++taker) {
    int example = exampleAt(view.depth, taker);
    int64_t start = own.empty() ? laidOut.start(operand.type, example) : own[example];
    // A carry has two copies, which the steps write in turn. The first holds its first value.
    auto inCopy = [&](int64_t steps) { return start + steps % 2 * laidOut.elements(operand.type); };
    switch (view.kind) {
    case Launch::View::Kind::Whole:
      break;
    case Launch::View::Kind::Before:
      start = inCopy(levels[view.loop].step);
      break;
    case Launch::View::Kind::After:
      start = inCopy(levels[view.loop].step + 1);
      break;
    case Launch::View::Kind::Last:
      start = inCopy(laidOut.elements(view.type, example));
      break;
    case Launch::View::Kind::Row: {
      const Level &level = levels[view.loop];
      int64_t last = laidOut.elements(level.loop->positions, example) - 1;
      start = laidOut.start(view.type, example) +
              (level.loop->reverse ? last - level.step : level.step) *
                  laidOut.elements(operand.type, example);
    }
    }
    starts.push_back(start);
  }
}

} // namespace weft::runtime
