#include "tools/weft/Library.h"

#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"
#include "tools/weft/Header.h"
#include "tools/weft/Installation.h"
#include "tools/weft/OutputKinds.h"

#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileUtilities.h"

namespace weft::tools {

namespace {

template <typename Result>
Result orFault(llvm::Expected<Result> result) {
  if (!result)
    throw CompilerFault(toString(result.takeError()));
  return std::move(*result);
}

/// Gives the interface's `functions` the library's name, and hides every other symbol. So each of
/// the models in one program has a runtime of its own.
std::string sealed(const Path &object, llvm::ArrayRef<std::string> functions,
                   const std::string &name) {
  namespace objcopy = llvm::objcopy;
  objcopy::ConfigManager config;
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver texts(allocator);
  for (const std::string &function : functions) {
    llvm::StringRef usual = texts.save("weft_" + function);
    config.Common.SymbolsToRename[usual] = texts.save(name + "_" + function);
    llvm::cantFail(config.Common.SymbolsToKeepGlobal.addMatcher(
        objcopy::NameOrPattern::create(usual, objcopy::MatchStyle::Literal, {})));
  }
  auto binary = orFault(llvm::object::createBinary(object.string()));
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  if (llvm::Error error = objcopy::executeObjcopyOnBinary(config, *binary.getBinary(), stream))
    throw CompilerFault(toString(std::move(error)));
  return bytes;
}

void writeArchive(const Path &path, const std::string &object, const std::string &member) {
  llvm::NewArchiveMember only(llvm::MemoryBufferRef(object, member));
  runtime::writeOutput(
      path, archiveOutput(),
      orFault(llvm::writeArchiveToBuffer(only, llvm::SymtabWritingMode::NormalSymtab,
                                         llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                         /*Thin=*/false))
          ->getBuffer());
}

} // namespace

Library::Library(const Path &output) {
  auto wants = [&](const char *suffix) -> Path {
    if (output.extension() == ".so" || output.extension() == ".a")
      return output.extension() == suffix ? output : Path();
    return Path(output).concat(suffix);
  };
  shared = wants(".so");
  archive = wants(".a");
  std::string file = (shared.empty() ? archive : shared).stem();
  name = asIdentifier(file.starts_with("lib") && file.size() > 3 ? file.substr(3) : file);
  if (name.empty() || !llvm::isAlpha(name.front()) || !output.has_filename())
    runtime::fail<runtime::UsageError>(
        "-o {}: the name goes into C's names, so it must begin with a letter, as libmodel.so does",
        output.string());
  header = output.parent_path() / (name + ".h");
  if (!shared.empty())
    runtime::claimOutput(shared, sharedLibraryOutput());
  if (!archive.empty())
    runtime::claimOutput(archive, archiveOutput());
  runtime::claimOutput(header, headerOutput());
}

void Library::build(mlir::ModuleOp module, BuildOptions options) const {
  std::string declarations = describeInC(module, name);
  std::vector<std::string> functions = interfaceFunctions();
  Toolchain whole = options.toolchain;
  options.toolchain = toolchainForLibrary(whole, functions);
  checkRuntime(options.toolchain);
  std::string object = sealed(buildProgram(module, options), functions, name);

  if (!archive.empty())
    writeArchive(archive, object, name + ".o");
  if (!shared.empty()) {
    Path target = runtime::claimOutput(shared, sharedLibraryOutput());
    Path objectFile = Cache::draftOf(target).concat(".o"), draft = Cache::draftOf(target);
    llvm::FileRemover removeObject(objectFile.string()), removeDraft(draft.string());
    runtime::writeFile(objectFile, object);
    whole.archives.clear();
    whole.output = Toolchain::Output::SharedLibrary;
    whole.flags.push_back("-soname=" + shared.filename().string());
    // Python finds the functions under these names, whatever the file has come to be called.
    for (const std::string &function : functions)
      if (name != "weft")
        whole.flags.push_back(runtime::formatted("--defsym=weft_{0}={1}_{0}", function, name));
    whole.link(objectFile, draft);
    rename(draft, target);
  }
  runtime::writeOutput(header, headerOutput(), declarations);
}

} // namespace weft::tools
