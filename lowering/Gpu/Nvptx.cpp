// Halide's own way to PTX promises that no buffer overlaps another and that no value is NaN, puts
// shared memory at address 0, and cannot name an instruction with several results.

#include "lowering/Gpu/Nvptx.h"

#include "lowering/Llvm/CodeGenerator.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Internalize.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace weft::gpu {

namespace {

/// Four words return as one integer, since Halide would make a call for each lane of a vector.
///
/// For `div.rn` and `sqrt.rn`, ptxas calls a subroutine. An approximation and one Newton step give
/// exact results where there are any, and otherwise all but always the nearest.
constexpr llvm::StringLiteral kInstructions = R"(
@shared_memory = external addrspace(3) global [0 x i8], align 16

define ptr @weft_shared() {
  ret ptr addrspacecast (ptr addrspace(3) @shared_memory to ptr)
}

define i32 @weft_thread() {
  %index = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() memory(inaccessiblemem: readwrite)
  ret i32 %index
}

define i32 @weft_exchange(i32 %word, i32 %mask) {
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %word, i32 %mask, i32 31)
  ret i32 %other
}

define i32 @weft_least(i32 %word) {
  %least = call i32 @llvm.nvvm.redux.sync.min(i32 %word, i32 -1)
  ret i32 %least
}

define i32 @weft_round_bf16(float %low, float %high) {
  %pair = call <2 x bfloat> @llvm.nvvm.ff2bf16x2.rn(float %high, float %low)
  %word = bitcast <2 x bfloat> %pair to i32
  ret i32 %word
}

define i32 @weft_round_tf32(float %x) {
  %word = call i32 @llvm.nvvm.f2tf32.rna(float %x)
  ret i32 %word
}

%Words = type { i32, i32, i32, i32 }
%Sums = type { float, float, float, float }

define i128 @weft_mma_bf16(i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1,
                           float %c0, float %c1, float %c2, float %c3) {
  %both = alloca i128
  %sums = call %Sums @llvm.nvvm.mma.m16n8k16.row.col.bf16(i32 %a0, i32 %a1, i32 %a2, i32 %a3,
      i32 %b0, i32 %b1, float %c0, float %c1, float %c2, float %c3)
  store %Sums %sums, ptr %both
  %joined = load i128, ptr %both
  ret i128 %joined
}

define i128 @weft_mma_tf32(i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1,
                           float %c0, float %c1, float %c2, float %c3) {
  %both = alloca i128
  %sums = call %Sums @llvm.nvvm.mma.m16n8k8.row.col.tf32(i32 %a0, i32 %a1, i32 %a2, i32 %a3,
      i32 %b0, i32 %b1, float %c0, float %c1, float %c2, float %c3)
  store %Sums %sums, ptr %both
  %joined = load i128, ptr %both
  ret i128 %joined
}

define i128 @weft_load_matrices(i32 %word) {
  %both = alloca i128
  %row = getelementptr i32, ptr addrspace(3) @shared_memory, i32 %word
  %words = call %Words @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3) %row)
  store %Words %words, ptr %both
  %joined = load i128, ptr %both
  ret i128 %joined
}

define i128 @weft_load_transposed(i32 %word) {
  %both = alloca i128
  %row = getelementptr i32, ptr addrspace(3) @shared_memory, i32 %word
  %words = call %Words @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3(ptr addrspace(3) %row)
  store %Words %words, ptr %both
  %joined = load i128, ptr %both
  ret i128 %joined
}

define i32 @weft_copy(i32 %word, ptr %buffer, i64 %offset, i32 %bytes) {
  %to = getelementptr i32, ptr addrspace(3) @shared_memory, i32 %word
  %at = getelementptr i8, ptr %buffer, i64 %offset
  %from = addrspacecast ptr %at to ptr addrspace(1)
  call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) %to, ptr addrspace(1) %from,
                                                      i32 %bytes)
  ret i32 0
}

define i32 @weft_commit_copies() {
  call void @llvm.nvvm.cp.async.commit.group()
  ret i32 0
}

define i32 @weft_await_copies(i32 %pending) {
  switch i32 %pending, label %none [i32 1, label %one  i32 2, label %two]
none:
  call void @llvm.nvvm.cp.async.wait.group(i32 0)
  ret i32 0
one:
  call void @llvm.nvvm.cp.async.wait.group(i32 1)
  ret i32 0
two:
  call void @llvm.nvvm.cp.async.wait.group(i32 2)
  ret i32 0
}

define float @weft_refine(float %rough, float %residue, float %slope) {
  %step = call float @llvm.fma.f32(float %residue, float %slope, float %rough)
  %size = call float @llvm.fabs.f32(float %step)
  %finite = fcmp olt float %size, 0x7FF0000000000000
  %inexact = fcmp one float %residue, 0.0
  %helps = and i1 %finite, %inexact
  %result = select i1 %helps, float %step, float %rough
  ret float %result
}

define float @weft_divide(float %a, float %b) {
  %rough = call float @llvm.nvvm.div.full(float %a, float %b)
  %minus = fneg float %rough
  %residue = call float @llvm.fma.f32(float %minus, float %b, float %a)
  %slope = call float @llvm.nvvm.rcp.approx.ftz.f(float %b)
  %result = call float @weft_refine(float %rough, float %residue, float %slope)
  ret float %result
}

define float @sqrt_f32(float %x) {
  %rough = call float @llvm.nvvm.sqrt.approx.f(float %x)
  %minus = fneg float %rough
  %residue = call float @llvm.fma.f32(float %minus, float %rough, float %x)
  %twice = fadd float %rough, %rough
  %slope = call float @llvm.nvvm.rcp.approx.ftz.f(float %twice)
  %result = call float @weft_refine(float %rough, float %residue, float %slope)
  ret float %result
}
)";

constexpr llvm::Align kBufferAlignment = llvm::Align::Constant<16>();

/// IEEE 754, except that a multiplication and an addition may fuse.
void makeStrict(llvm::Function &kernel) {
  llvm::Function *divide = kernel.getParent()->getFunction("weft_divide");
  for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(kernel))) {
    instruction.setMetadata(llvm::LLVMContext::MD_tbaa, nullptr);
    instruction.setMetadata(llvm::LLVMContext::MD_fpmath, nullptr);
    if (!llvm::isa<llvm::FPMathOperator>(instruction))
      continue;
    instruction.copyFastMathFlags(llvm::FastMathFlags());
    instruction.setHasAllowContract(llvm::isa<llvm::BinaryOperator>(instruction));
    if (instruction.getOpcode() == llvm::Instruction::FDiv && instruction.getType()->isFloatTy()) {
      instruction.replaceAllUsesWith(
          llvm::IRBuilder<>(&instruction)
              .CreateCall(divide, {instruction.getOperand(0), instruction.getOperand(1)}));
      instruction.eraseFromParent();
    }
  }
}

void describeLaunch(llvm::Function &function, const PtxKernel &kernel) {
  function.setConvergent();
  function.addFnAttr("nvvm.maxntid", std::to_string(kernel.threads));
  // Without this, ptxas spills a few registers to fit one more block on a multiprocessor.
  function.addFnAttr("nvvm.minctasm", "1");
  for (auto [argument, isWritten] : llvm::zip_equal(function.args(), kernel.isWritten)) {
    if (!argument.getType()->isPointerTy())
      continue;
    argument.addAttr(llvm::Attribute::getWithAlignment(function.getContext(), kBufferAlignment));
    // Other threads write it too, and only what none writes may go through the read-only cache.
    if (isWritten)
      argument.removeAttr(llvm::Attribute::NoAlias);
    else
      argument.addAttr(llvm::Attribute::ReadOnly);
  }
}

void keepOnly(llvm::Module &module, llvm::ArrayRef<PtxKernel> kernels) {
  llvm::internalizeModule(module, [&](const llvm::GlobalValue &global) {
    return llvm::is_contained(llvm::map_range(kernels, std::mem_fn(&PtxKernel::name)),
                              global.getName());
  });
  llvm::ModuleAnalysisManager analyses;
  llvm::GlobalDCEPass().run(module, analyses);
}

} // namespace

llvm::Expected<std::vector<std::string>> compileToPtx(llvm::StringRef bitcodePath,
                                                      llvm::ArrayRef<PtxKernel> kernels) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseIRFile(bitcodePath, problem, context);
  std::unique_ptr<llvm::Module> instructions =
      llvm::parseAssemblyString(kInstructions, problem, context);
  if (!module || !instructions)
    return llvm::createStringError(problem.getMessage());
  if (llvm::Linker::linkModules(*module, std::move(instructions), llvm::Linker::OverrideFromSrc))
    return llvm::createStringError("Halide declares an instruction otherwise");
  for (llvm::Function &function : *module)
    if (!function.isDeclaration() && function.getCallingConv() != llvm::CallingConv::PTX_Kernel)
      function.addFnAttr(llvm::Attribute::AlwaysInline);
  for (const PtxKernel &kernel : kernels) {
    makeStrict(*module->getFunction(kernel.name));
    describeLaunch(*module->getFunction(kernel.name), kernel);
  }
  keepOnly(*module, kernels);

  std::vector<std::string> texts;
  for (const PtxKernel &kernel : kernels) {
    std::unique_ptr<llvm::Module> own = llvm::CloneModule(*module);
    keepOnly(*own, kernel);
    llvm::SmallString<0> text;
    llvm::raw_svector_ostream stream(text);
    CodeGenerator generator{.cpu = "sm_80",
                            .features = "+ptx70",
                            .level = llvm::CodeGenOptLevel::Aggressive,
                            .fileType = llvm::CodeGenFileType::AssemblyFile,
                            .optimizesFirst = true};
    if (llvm::Error error = generator.compile(*own, stream))
      return error;
    texts.emplace_back(text);
  }
  return texts;
}

} // namespace weft::gpu
