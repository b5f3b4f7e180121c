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


weft_add_library(WeftIR
  Builders.cpp Checks.cpp CoreOps.cpp MeanFieldOps.cpp ProgramOps.cpp SequenceOps.cpp
  SizeFormula.cpp SourceNames.cpp WeftDialect.cpp WeftOps.cpp WeftTypes.cpp)
add_dependencies(WeftIR WeftOpsGenerated)
target_link_libraries(WeftIR PUBLIC WeftMLIR)
target_precompile_headers(WeftIR PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)
