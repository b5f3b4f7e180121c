weft_add_library(WeftManifest Manifest.cpp PrintManifest.cpp)
weft_use_mlir(WeftManifest)
