#include "frontend/emit/Builtin.h"

namespace weft::frontend {
namespace {

void expectPurpose(const Call &call, bool allowed, llvm::StringRef where) {
  if (!allowed)
    call.fail(Fault::Misplaced, "'" + call.name + "' is known only in " + where);
}

void expectOptimizer(const Call &call) {
  expectPurpose(call, call.emitter.purpose == Purpose::Update, "an optimiser");
}

const Global &expectParameter(const Call &call) {
  const Global &global = *call.context.expect<Global *>(call[0], "a parameter");
  if (global.role != Role::Parameter || global.name.empty())
    call.context.mismatch(call[0], "a parameter");
  return global;
}

Value training(const Call &call) {
  expectPurpose(call, call.emitter.purpose != Purpose::Declare, "functions");
  return call.emitter.purpose == Purpose::Train;
}

Value counter(const Call &call) {
  expectOptimizer(call);
  return Tensor{call.emitter.supplied(call.name), Bounds::between(0, INT32_MAX - 1)};
}

Value parameters(const Call &call) {
  expectPurpose(call, call.emitter.purpose != Purpose::Declare, "functions");
  std::vector<Global *> all = call.emitter.purpose == Purpose::Update ? call.context.recipe.trained
                                                                      : call.context.parameters();
  return makeList({all.begin(), all.end()});
}

Value gradient(const Call &call) {
  expectOptimizer(call);
  return call.context.companion(expectParameter(call), Role::Gradient, "gradient");
}

Value state(const Call &call) {
  expectOptimizer(call);
  const auto &name = call.context.expect<std::string>(call[1], "a name in quotes");
  return call.context.companion(expectParameter(call), Role::Optimizer, "optimizer/" + name);
}

} // namespace

std::vector<Builtin> trainingBuiltins() {
  return {
      {"training", {}, training},
      {"step", {}, counter},
      {"steps", {}, counter},
      {"plateaus", {}, counter},
      {"parameters", {}, parameters},
      {"gradient", {"parameter"}, gradient},
      {"state", {"parameter", "name"}, state},
  };
}

} // namespace weft::frontend
