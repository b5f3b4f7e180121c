weft_add_library(WeftDriver
  AutoschedulerFlags.cpp Driver.cpp Examples.cpp Export.cpp FormatFiles.cpp
  ForeignFolder.cpp ForeignTokenizer.cpp Import.cpp
  Installation.cpp LoadedModel.cpp Report.cpp Schedules.cpp StoredView.cpp TargetFlags.cpp
  Unigram.cpp)
weft_use_mlir(WeftDriver)
target_link_libraries(WeftDriver PUBLIC WeftBuild WeftEditor WeftFrontend WeftInterpreter WeftReport WeftRuntime WeftTune)
set_property(SOURCE Installation.cpp PROPERTY COMPILE_DEFINITIONS
  WEFT_ARM64_ARCHIVES="${PROJECT_SOURCE_DIR}/build/arm64/lib"
  WEFT_ARM64_SCRIPT="${PROJECT_SOURCE_DIR}/scripts/arm64"
  WEFT_ARM64_SYSROOT="${PROJECT_SOURCE_DIR}/.deps/arm64"
  WEFT_CHECKPOINT_HELPER="${CMAKE_CURRENT_SOURCE_DIR}/checkpoints.py"
  WEFT_CUDA_ARCHIVE="$<$<TARGET_EXISTS:WeftCuda>:${CMAKE_ARCHIVE_OUTPUT_DIRECTORY}/libWeftCuda.a>"
  WEFT_GPU_ARCHIVE="$<TARGET_FILE:WeftGpu>"
  WEFT_OPENCL_ARCHIVE="$<TARGET_FILE:WeftOpenCl>"
  WEFT_PYTHON="${PROJECT_SOURCE_DIR}/.deps/venv/bin/python"
  WEFT_LIBRARY="${PROJECT_SOURCE_DIR}/frontend/stdlib"
  WEFT_LINKER="${CMAKE_CXX_COMPILER}"
  WEFT_NATIVE_ARCHIVE="$<TARGET_FILE:WeftNative>"
  WEFT_RUNTIME_ARCHIVE="$<TARGET_FILE:WeftRuntime>"
  WEFT_SANITIZER_FLAG="${WEFT_SANITIZER_FLAG}"
  WEFT_VERSION="${PROJECT_VERSION}")

weft_add_tool(weft Main.cpp)
target_link_libraries(weft PRIVATE CLI11::CLI11 WeftDriver)
add_dependencies(weft WeftNative WeftOpenCl)
if(TARGET WeftCuda)
  add_dependencies(weft WeftCuda)
endif()
# CLI11 takes a minute to optimise, and runs once.
set_property(SOURCE Main.cpp PROPERTY COMPILE_OPTIONS -O0)
