weft_add_library(WeftManifest Manifest.cpp)
weft_use_mlir(WeftManifest)
