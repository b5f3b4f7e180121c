#include "runtime/native/NativeEngine.h"
#include "runtime/support/Messages.h"

int main(int argc, char **argv) {
  using namespace weft::runtime;
  try {
    Variants variants;
    NativeEngine engine(variants);
    return runCommandLine(variants.chosen().manifest, engine, argc, argv);
  } catch (const UsageError &error) {
    tell(formatted("error: {}", error.what()));
    return 2;
  }
}
