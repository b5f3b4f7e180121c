#include "runtime/commands/Commands.h"
#include "runtime/commands/Description.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

int runInfo(Session &session, const Options &options) {
  if (!options.weights.empty())
    Weights(options.weights).check(session);
  Json model = describeModel(session);
  emit(options.json ? model.dump() + "\n" : formatModel(model));
  return 0;
}

} // namespace weft::runtime
