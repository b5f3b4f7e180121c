weft_tablegen(WeftLoweringGenerated Passes.td Passes.h.inc "-gen-pass-decls -name Lowering")
add_subdirectory(Host)

weft_add_library(WeftLowering
  Pipeline.cpp
  Target.cpp
  Autoschedule/WholeKernels.cpp
  Gpu/DefaultBlocks.cpp
  Gpu/ExpandQuantize.cpp
  Gpu/Library.cpp
  Gpu/Nvptx.cpp
  Gpu/Padding.cpp
  Gpu/RoundAttention.cpp
  Gpu/StreamAttention.cpp
  Gpu/Sweeps.cpp
  Host/AssignSlots.cpp
  Host/BufferTable.cpp
  Host/HostOps.cpp
  Llvm/CodeGenerator.cpp
  Llvm/HostProgram.cpp
  Llvm/HostToLlvm.cpp
  Llvm/NativeManifest.cpp
  Plan/Bottleneck.cpp
  Plan/CopyInLoops.cpp
  Plan/Launch.cpp
  Plan/Plan.cpp
  Plan/PrintPlan.cpp
  Plan/Recompute.cpp
  Plan/Repeats.cpp
  Plan/RoundActivations.cpp
  Plan/RunningSums.cpp
  Schedule/Apply.cpp
  Schedule/BlockDirectives.cpp
  Schedule/BlockSchedule.cpp
  Schedule/DefaultSchedule.cpp
  Schedule/Describe.cpp
  Schedule/Directives.cpp
  Schedule/KernelDirectives.cpp
  Schedule/Legality.cpp
  Schedule/Listing.cpp
  Schedule/Names.cpp
  Schedule/ProductDirectives.cpp
  Schedule/Schedule.cpp
  Schedule/SharedRows.cpp
  Schedule/Stream.cpp
  Schedule/Templates/Defaults.cpp
  Schedule/Templates/Facts.cpp
  Schedule/Templates/Run.cpp
  Schedule/Templates/Syntax.cpp
  Schedule/TensorDirectives.cpp
  Schedule/Tiles.cpp)
add_dependencies(WeftLowering WeftHostGenerated WeftLoweringGenerated)
weft_use_mlir(WeftLowering)
target_link_libraries(WeftLowering PUBLIC WeftFusion WeftManifest WeftTransforms)

# The only library that sees Halide.h.
weft_add_library(WeftHalide
  Autoschedule/Algorithm.cpp
  Autoschedule/Autoscheduler.cpp
  Autoschedule/Entry.cpp
  Gpu/Barriers.cpp
  Gpu/BlockGrid.cpp
  Gpu/BlockProduct.cpp
  Gpu/Code.cpp
  Gpu/Fragments.cpp
  Gpu/GpuEmitter.cpp
  Gpu/GpuKernel.cpp
  Gpu/Loops.cpp
  Gpu/Memory.cpp
  Gpu/Multiply.cpp
  Gpu/Ptx.cpp
  Gpu/Staging.cpp
  Gpu/StreamEmitter.cpp
  Gpu/StreamLayout.cpp
  Gpu/StreamValues.cpp
  Gpu/Threads.cpp
  Gpu/View.cpp
  Gpu/Visibility.cpp
  Halide/Accesses.cpp
  Halide/Bytes.cpp
  Halide/Cleanup.cpp
  Halide/Elements.cpp
  Halide/Emit.cpp
  Halide/Functions.cpp
  Halide/HalideTarget.cpp
  Halide/Invariants.cpp
  Halide/Kernel.cpp
  Halide/LoopNest.cpp
  Halide/Pairs.cpp
  Halide/Placement.cpp
  Halide/Prefetches.cpp
  Halide/Products.cpp
  Halide/Quantized.cpp
  Halide/Real.cpp
  Halide/Reductions.cpp
  Halide/ScalarMath.cpp
  Halide/Storage.cpp
  Halide/StoredReals.cpp
  Halide/Transposes.cpp
  Halide/Unrolling.cpp)
target_link_libraries(WeftHalide PUBLIC WeftLowering PRIVATE Halide)
target_precompile_headers(WeftHalide PRIVATE <Halide.h> ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

weft_add_library(WeftBuild
  Build/Build.cpp
  Build/Cache.cpp
  Build/ExtraPasses.cpp
  Build/KernelFilter.cpp
  Build/Lower.cpp
  Build/PassSequence.cpp
  Build/Pipeline.cpp
  Build/ProgramCheck.cpp
  Build/Progress.cpp
  Build/Routines.cpp
  Build/Stages.cpp
  Build/Timing.cpp
  Build/Toolchain.cpp
  Build/Workers.cpp)
weft_use_mlir(WeftBuild)
target_link_libraries(WeftBuild PUBLIC WeftHalide PRIVATE WeftLld)
set_property(SOURCE Build/Toolchain.cpp PROPERTY COMPILE_DEFINITIONS
  WEFT_SANITIZER_WORDS="${WEFT_SANITIZER_WORDS}")

add_subdirectory(Linalg)
add_subdirectory(Report)
add_subdirectory(Tune)
