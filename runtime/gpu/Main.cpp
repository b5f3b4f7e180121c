#include "runtime/gpu/GpuEngine.h"

#include <nlohmann/json.hpp>

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape): the compiler wrote the JSON
  using namespace weft::runtime;
  const WeftVariant &variant = weft_variants[0];
  GpuEngine engine(variant, parseManifest(nlohmann::json::parse(variant.manifest)));
  return runCommandLine(variant.manifest, engine, argc, argv);
}
