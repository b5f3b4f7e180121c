#include "runtime/native/NativeEngine.h"

int main(int argc, char **argv) {
  using namespace weft::runtime;
  NativeEngine engine(parseProgram(weft_manifest, weft_native_manifest));
  return runCommandLine(weft_manifest, engine, argc, argv);
}
