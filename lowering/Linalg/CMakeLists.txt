weft_tablegen(WeftLinalgGenerated Passes.td Passes.h.inc "-gen-pass-decls -name Linalg")

weft_add_library(WeftLinalg Patterns.cpp Scalars.cpp Signature.cpp Sizes.cpp ToLinalg.cpp)
add_dependencies(WeftLinalg WeftLinalgGenerated)
weft_use_mlir(WeftLinalg)
