weft_tablegen(WeftOpsGenerated WeftOps.td
  WeftDialect.h.inc "-gen-dialect-decls -dialect=weft"
  WeftDialect.cpp.inc "-gen-dialect-defs -dialect=weft"
  WeftAttrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=weft"
  WeftAttrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=weft"
  WeftTypes.h.inc "-gen-typedef-decls -typedefs-dialect=weft"
  WeftTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=weft"
  WeftEnums.h.inc -gen-enum-decls
  WeftEnums.cpp.inc -gen-enum-defs
  WeftOps.h.inc -gen-op-decls
  WeftOps.cpp.inc -gen-op-defs)
weft_tablegen(WeftInterfacesGenerated OpInterfaces.td
  OpInterfaces.h.inc -gen-op-interface-decls
  OpInterfaces.cpp.inc -gen-op-interface-defs)

weft_add_library(WeftIR
  Attributes.cpp Builders.cpp Checks.cpp ComputedSizes.cpp DeadCode.cpp Loops.cpp OpInterfaces.cpp
  Rewriting.cpp SizeFormula.cpp SourceNames.cpp Stages.cpp TensorBuilder.cpp
  WeftDialect.cpp WeftOps.cpp WeftTypes.cpp
  ../Interfaces/BackwardPass.cpp ../Interfaces/Batching.cpp ../Interfaces/Example.cpp
  ../Interfaces/Finiteness.cpp ../Interfaces/Hiding.cpp ../Interfaces/Reference.cpp
  ../Interfaces/Tensor.cpp
  ../Ops/Across.cpp
  ../Ops/Attention.cpp
  ../Ops/Contract.cpp
  ../Ops/Fills.cpp
  ../Ops/Gather.cpp
  ../Ops/Join.cpp
  ../Ops/Kernel.cpp
  ../Ops/LogSumExp.cpp
  ../Ops/Loop.cpp
  ../Ops/LoopGradient.cpp
  ../Ops/Map.cpp
  ../Ops/MapGradient.cpp
  ../Ops/MeanField.cpp
  ../Ops/Pack.cpp
  ../Ops/PermutationMask.cpp
  ../Ops/Program.cpp
  ../Ops/Quantize.cpp
  ../Ops/Random.cpp
  ../Ops/Reduce.cpp
  ../Ops/Rename.cpp
  ../Ops/Rescale.cpp
  ../Ops/ScalarProgram.cpp
  ../Ops/ScatterAdd.cpp
  ../Ops/Softmax.cpp
  ../Ops/Solve.cpp
  ../Ops/StopGradient.cpp
  ../Ops/Subset.cpp)
add_dependencies(WeftIR WeftInterfacesGenerated WeftOpsGenerated)
target_link_libraries(WeftIR PUBLIC WeftMLIR)
target_precompile_headers(WeftIR PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)
