// The part of `Weights` that joins an adapter to its base.

#include "runtime/support/HeldFiles.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"

namespace weft::runtime {

void Weights::openBase(Safetensors &own, const Path &moved) {
  const Base &named = config.value().base.value();
  std::string changed;
  for (const Path &path : {Path(folder()) / named.relativePath, Path(named.path), moved}) {
    std::error_code unknown;
    // A base has no base, so no two folders can send a reader round.
    if (!exists(path, unknown) ||
        (exists(path / kConfigFile, unknown) && Config::read(path / kConfigFile).base) ||
        (is_directory(path) ? !exists(path / kWeightsFile) : path.filename() == kWeightsFile))
      continue;
    auto found = std::make_shared<const Weights>(path);
    if (!found->file().hasChecksum(named.checksum)) {
      changed = path.lexically_normal();
      continue;
    }
    for (const auto &[name, tensor] : found->file().tensors())
      if (!own.find(name) && !isFresh(name))
        ofBase.insert(name);
    own.layOver(found->tensors);
    below = std::move(found);
    return;
  }
  fail("{}: is an adapter for the weights that were in {}, {}; put those back, or give their place "
       "as the 'path' of 'base' in its {}",
       folder(), changed.empty() ? named.path : changed,
       changed.empty() ? "which are missing" : "and those have changed", kConfigFile);
}

std::set<std::string> Weights::serveAsBase(Config &adapted, const Path &destination,
                                           const std::set<std::string> &changed) const {
  const Weights &whole = below ? *below : *this;
  if (folder() == kHeldFolder)
    fail<UsageError>("an adapter names the folder of its base; give those weights as --weights");
  Path path = canonical(whole.tensors->path().filename() == kWeightsFile ? Path(whole.folder())
                                                                         : whole.tensors->path());
  if (std::error_code missing; equivalent(path, destination, missing))
    fail<UsageError>("{} is the base, which could not be had back; choose another folder",
                     destination.string());
  adapted.base = {path, path.lexically_relative(weakly_canonical(absolute(destination))),
                  below ? config.value().base.value().checksum : tensors->checksum()};
  std::set<std::string> left;
  for (const auto &[name, tensor] : whole.tensors->tensors())
    if ((!below || isOfBase(name)) && !changed.contains(name) && !isFresh(name))
      left.insert(name);
  if (whole.config) {
    adapted.storage = whole.config->storage;
    adapted.quantizedTo = whole.config->quantizedTo;
  }
  std::erase_if(adapted.storage, [&](const auto &one) { return !left.contains(one.first); });
  return left;
}

void Weights::refuseAdapter(std::string_view advice) const {
  if (config && config->adapter)
    fail("{}: these weights are an adapter's, and {}", folder(), advice);
}

void Weights::checkAdapter(const Manifest &manifest, std::span<const int> functions) const {
  if (!config || !config->adapter)
    return;
  const Adapter &stored = *config->adapter;
  bool fits = manifest.adapter && manifest.adapter->rank == stored.rank &&
              manifest.adapter->alpha == stored.alpha &&
              std::ranges::includes(manifest.adapter->inputs, stored.inputs);
  for (int function : functions) {
    std::set<std::string> read;
    for (int id : globalsRead(manifest, std::array{function}))
      read.insert(manifest.globals[id].name);
    // What prepares a function is judged with it.
    if (!manifest.functions[function].name.ends_with(".prepare"))
      for (const auto &[name, axes] : stored.inputs)
        fits &= !read.contains(name) || read.contains(Adapter::kUp + name);
  }
  if (!fits)
    fail("{0}: holds an adapter that this program was not built to apply; build with --config {0}, "
         "or give it to 'weft merge'",
         folder());
}

} // namespace weft::runtime
