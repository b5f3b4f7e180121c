#include "lowering/Gpu/GpuKernel.h"

#include "lowering/Gpu/GpuEmitter.h"
#include "lowering/Gpu/Library.h"
#include "lowering/Gpu/Nvptx.h"
#include "lowering/Halide/Real.h"
#include "lowering/Llvm/HostProgram.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compression.h"

namespace weft::gpu {

namespace {

namespace internal = Halide::Internal;

std::string asText(llvm::json::Object json) {
  return llvm::formatv("{0}", llvm::json::Value(std::move(json)));
}

/// It compiles only once in each process.
internal::CodeGen_GPU_Dev &generatorFor(Backend backend) {
  static std::map<Backend, std::unique_ptr<internal::CodeGen_GPU_Dev>> generators;
  auto &generator = generators[backend];
  if (!generator) {
    Halide::Target host(Halide::Target::Linux, Halide::Target::X86, 64,
                        {Halide::Target::CUDACapability80, Halide::Target::CLDoubles});
    generator = backend == Backend::Cuda ? internal::new_CodeGen_PTX_Dev(host)
                                         : internal::new_CodeGen_OpenCL_Dev(host);
    generator->init_module();
  }
  return *generator;
}

/// Halide's PTX generator keeps its module to itself. That module belongs to the LLVM inside
/// Halide, so only Halide's functions may touch it, and it reaches ours as bitcode.
struct GeneratorModule : internal::CodeGen_LLVM {
  static void write(internal::CodeGen_GPU_Dev &generator, const std::string &path) {
    auto &module = dynamic_cast<internal::CodeGen_LLVM &>(generator).*&GeneratorModule::module;
    Halide::compile_llvm_module_to_llvm_bitcode(*module, *Halide::make_raw_fd_ostream(path));
  }
};

/// `scratch` is a file that this may overwrite.
llvm::Expected<std::vector<std::string>> sourcesOf(const std::deque<GpuEmitter> &emitters,
                                                   Backend backend, const std::string &scratch) {
  internal::CodeGen_GPU_Dev &generator = generatorFor(backend);
  std::vector<PtxKernel> kernels;
  for (const GpuEmitter &emitter : emitters) {
    generator.add_kernel(halide::lowerReals(emitter.statement), emitter.name, emitter.arguments());
    PtxKernel &kernel = kernels.emplace_back(emitter.name, emitter.threads());
    for (const internal::DeviceArgument &argument : emitter.arguments())
      kernel.isWritten.push_back(argument.write);
  }
  if (backend == Backend::Cuda) {
    GeneratorModule::write(generator, scratch);
    return compileToPtx(scratch, kernels);
  }
  // Halide calls every buffer `restrict`, which is false of one that several threads write.
  return std::vector{std::string("#define restrict\n") + generator.compile_to_src().data()};
}

std::string packed(llvm::json::Object header, const std::string &source) {
  llvm::SmallVector<uint8_t> bytes;
  llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(source), bytes);
  header["packed_bytes"] = bytes.size();
  header["source_bytes"] = source.size();
  return asText(std::move(header)) + '\0' + llvm::toStringRef(bytes).str();
}

std::string textOfLibraryCall(const Routine &routine, KernelOutput output) {
  std::string call = asText(describeLibraryCall(routine.function.get()));
  return output == KernelOutput::Object ? call
                                        : "// " + routine.name + " is cuBLASLt's: " + call + "\n";
}

llvm::Expected<std::vector<std::string>> textsOf(llvm::ArrayRef<const Routine *> routines,
                                                 const Target &target, KernelOutput output,
                                                 const std::string &scratch) {
  std::vector<std::string> texts(routines.size());
  std::deque<GpuEmitter> emitters;
  std::vector<size_t> emitted;
  for (auto [index, routine] : llvm::enumerate(routines)) {
    if (libraryProductIn(routine->function.get().front())) {
      texts[index] = textOfLibraryCall(*routine, output);
    } else if (output == KernelOutput::Statement) {
      texts[index] = GpuEmitter(*routine, target).listing();
    } else {
      emitters.emplace_back(*routine, target);
      emitted.push_back(index);
    }
  }
  if (emitters.empty())
    return texts;
  llvm::Expected<std::vector<std::string>> sources = sourcesOf(emitters, target.backend, scratch);
  if (!sources)
    return sources.takeError();
  for (auto [index, emitter, source] : llvm::zip_equal(emitted, emitters, *sources))
    texts[index] =
        output == KernelOutput::Object ? packed(emitter.describeLaunch(), source) : source;
  return texts;
}

llvm::Error writeOutput(const Routine &routine, const std::string &text, const Target &target,
                        KernelOutput output, const std::string &path) {
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  if (output != KernelOutput::Object)
    stream << text;
  else if (llvm::Error error = writeTextObject(routine.function.get().getContext(),
                                               target.symbolOf(routine.name), text, target, stream))
    return error;
  return llvm::writeToOutput(path, [&](llvm::raw_ostream &file) {
    file << object;
    return llvm::Error::success();
  });
}

} // namespace
} // namespace weft::gpu

void weft::prepareGpuCompiler(const Target &target) { gpu::generatorFor(target.backend); }

llvm::Error weft::compileGpuRoutines(llvm::ArrayRef<const Routine *> routines, const Target &target,
                                     KernelOutput output, llvm::ArrayRef<std::string> paths) {
  std::vector<std::string> texts;
  try {
    if (llvm::Error error = gpu::textsOf(routines, target, output, paths.front()).moveInto(texts))
      return error;
  } catch (const Halide::Error &error) {
    return llvm::createStringError(error.what());
  }
  for (auto [routine, text, path] : llvm::zip_equal(routines, texts, paths))
    if (llvm::Error error = gpu::writeOutput(*routine, text, target, output, path))
      return error;
  return llvm::Error::success();
}
