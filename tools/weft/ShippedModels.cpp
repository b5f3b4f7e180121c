#include "tools/weft/ShippedModels.h"

#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"
#include "tools/weft/ForeignConfig.h"
#include "tools/weft/Installation.h"

namespace weft::tools {
namespace {

/// In a build folder this is a link, and messages should name the source.
Path examplesFolder() { return weakly_canonical(sharedFolder() / "examples"); }

frontend::SourceOptions sourceAt(const Path &file) {
  return {.path = file, .libraryFolder = standardLibrary()};
}

/// Those that say what they fit, by their paths.
std::map<std::string, frontend::CheckpointClaims> readShippedClaims() {
  std::map<std::string, frontend::CheckpointClaims> all;
  for (const Path &file : std::filesystem::directory_iterator(examplesFolder()))
    if (file.extension() == ".weft")
      if (frontend::CheckpointClaims claims = claimsOf(sourceAt(file)); !claims.fits.empty())
        all[file] = std::move(claims);
  return all;
}

/// How many keys of a config the block has a use for.
int64_t likeness(const frontend::CheckpointClaims &claims, const frontend::ForeignConfig &config) {
  return std::ranges::count_if(
      config.values, [&](const auto &entry) { return claims.words.contains(entry.first); });
}

} // namespace

std::string shippedModelFor(const frontend::ForeignConfig &config) {
  std::map<std::string, frontend::CheckpointClaims> all = readShippedClaims();
  runtime::Json type = valueOf(config, "model_type");
  std::vector<std::string> claiming;
  for (const runtime::Json &name : {valueOf(config, "architectures.0"), type})
    for (const auto &[file, claims] : all)
      if (name.is_string() && claims.fits.contains(name))
        claiming.push_back(file);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  for (const std::string &file : claiming)
    if (acceptsConfig(context, sourceAt(file), config))
      return file;
  // Its import will say what is in the way.
  if (!claiming.empty())
    return claiming.front();

  std::set<std::string> types;
  for (const auto &[file, claims] : all)
    for (const std::string &name : claims.fits)
      if (std::ranges::none_of(name, [](char letter) { return std::isupper(letter); }))
        types.insert(name);
  auto nearest = std::ranges::max_element(
      all, {}, [&](const auto &entry) { return likeness(entry.second, config); });
  runtime::fail("{}: no model that comes with Weft fits the model_type {:.60}; those that fit are "
                "{}. The nearest file to start from is {}, and 'weft import FILE CHECKPOINT' takes "
                "your own",
                config.path, type.dump(), fmt::join(types, ", "),
                nearest == all.end() ? examplesFolder().string() : nearest->first);
}

std::string shippedModelOf(const Path &folder) {
  if (!exists(folder / runtime::kConfigFile))
    runtime::fail("{}: is a folder with no {}; give a model's file, or a folder of weights",
                  folder.string(), runtime::kConfigFile);
  runtime::Config config = runtime::Config::read(folder / runtime::kConfigFile);
  Path file = examplesFolder() / Path(config.model + ".weft").filename();
  if (config.isNamesake || !exists(file))
    runtime::fail("{0}: holds weights of your own {1}.weft; name that file, as in 'weft build "
                  "{1}.weft --config {0}'",
                  folder.string(), config.model);
  return file;
}

bool isNamesake(const frontend::Model &model) {
  auto shipped = [](const Path &file) { return examplesFolder() / file.filename(); };
  return exists(shipped(model.files.front())) &&
         std::ranges::any_of(model.files, [&](const Path &file) {
           return file.parent_path() != standardLibrary() &&
                  (!is_regular_file(file) || !exists(shipped(file)) ||
                   runtime::readFile(file) != runtime::readFile(shipped(file)));
         });
}

} // namespace weft::tools
