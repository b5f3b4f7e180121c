#include "runtime/program/LinkedCommandLine.h"

#include "runtime/commands/CommandLine.h"
#include "runtime/native/LinkedModel.h"
#include "runtime/support/Failure.h"

namespace weft::runtime {

int runLinkedModel(int argc, const char *const *argv) {
  try {
    LinkedModel model = openLinkedModel();
    return runCommandLine(model.manifest, *model.engine, argc, argv);
  } catch (const std::exception &) {
    return currentFailure().report();
  }
}

} // namespace weft::runtime
