find_library(WEFT_UTF8PROC_LIBRARY libutf8proc.a REQUIRED)
find_library(WEFT_SENTENCEPIECE_LIBRARY sentencepiece REQUIRED)
find_library(WEFT_SENTENCEPIECE_TRAIN_LIBRARY sentencepiece_train REQUIRED)

weft_add_library(WeftRuntime
  Buffer.cpp
  Engine.cpp
  Manifest.cpp
  support/Files.cpp
  support/Json.cpp
  support/Machine.cpp
  support/Messages.cpp
  weights/Safetensors.cpp)
target_compile_options(WeftRuntime PRIVATE -O2)
target_precompile_headers(WeftRuntime PRIVATE <fmt/format.h> <nlohmann/json.hpp>)
target_link_libraries(WeftRuntime PUBLIC
  fmt::fmt-header-only nlohmann_json::nlohmann_json ZLIB::ZLIB ${WEFT_UTF8PROC_LIBRARY}
  ${WEFT_SENTENCEPIECE_TRAIN_LIBRARY} ${WEFT_SENTENCEPIECE_LIBRARY})
