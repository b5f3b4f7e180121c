# Debian's packages come before those of an environment on the PATH, such as conda's newer fmt.
list(APPEND CMAKE_PREFIX_PATH /usr/lib/llvm-22 /usr)

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

add_library(WeftMLIR INTERFACE)
target_include_directories(WeftMLIR SYSTEM INTERFACE
  ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>)
add_library(WeftLld INTERFACE)
target_link_libraries(WeftLld INTERFACE
  ${LLVM_LIBRARY_DIR}/liblldELF.a ${LLVM_LIBRARY_DIR}/liblldCommon.a -l:libzstd.a ZLIB::ZLIB)
if(WEFT_BUNDLE)
  # LLD names all of LLVM's targets, and Polly, but only to compile bitcode. These keep them out.
  set(unused ${LLVM_TARGETS_TO_BUILD})
  list(REMOVE_ITEM unused AArch64 NVPTX X86)
  set(text "void _Z18getPollyPluginInfov(void) { __builtin_trap(); }\n")
  foreach(target IN LISTS unused)
    foreach(part AsmParser AsmPrinter Target TargetInfo TargetMC)
      string(APPEND text "void LLVMInitialize${target}${part}(void) {}\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT UnusedTargets.c CONTENT "${text}")
  add_library(WeftUnusedTargets STATIC ${PROJECT_BINARY_DIR}/UnusedTargets.c)
  # The linker takes what is used, in any order.
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
  target_link_libraries(WeftMLIR INTERFACE
    $<BUILD_INTERFACE:WeftUnusedTargets> ${archives} -l:libzstd.a -lz)
  target_link_options(WeftMLIR INTERFACE LINKER:--gc-sections)
else()
  target_link_libraries(WeftMLIR INTERFACE MLIR LLVM)
endif()

# The wheel's own CMake package wants a newer CMake and Python's headers; two paths are all we need.
find_path(WEFT_HALIDE_ROOT lib64/libHalide.so HINTS ${PROJECT_SOURCE_DIR}/.deps/halide
          PATH_SUFFIXES halide DOC "The unpacked Halide 21 wheel" REQUIRED)
find_library(WEFT_HALIDE_LIBRARY Halide PATHS ${WEFT_HALIDE_ROOT}/lib64 NO_DEFAULT_PATH REQUIRED)
add_library(Halide SHARED IMPORTED)
set_target_properties(Halide PROPERTIES
  IMPORTED_LOCATION ${WEFT_HALIDE_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${WEFT_HALIDE_ROOT}/include)

# Debian has no Arrow, and its makers' wheel has the C++ libraries and their headers.
find_path(WEFT_ARROW_ROOT libparquet.so.2700 HINTS ${PROJECT_SOURCE_DIR}/.deps/pyarrow
          PATH_SUFFIXES pyarrow DOC "The unpacked wheel of pyarrow 27" REQUIRED)
set(WEFT_ARROW_LIBRARIES ${WEFT_ARROW_ROOT}/libparquet.so.2700 ${WEFT_ARROW_ROOT}/libarrow.so.2700)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
