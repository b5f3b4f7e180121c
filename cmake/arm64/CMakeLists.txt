# The runtime alone, cross-compiled for the programs of `--cpu neon`. scripts/arm64 builds this.
cmake_minimum_required(VERSION 3.25)

get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../.. ABSOLUTE)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${root}/.deps/arm64)
set(CMAKE_CXX_COMPILER clang++-22)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

project(WeftArm64 LANGUAGES CXX)
set(PROJECT_SOURCE_DIR ${root})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Text is read, and samples are drawn, exactly as on x86-64.
add_compile_options(-O1 -fsigned-char -ffp-contract=off)

set(WEFT_HALIDE_ROOT ${root}/.deps/halide/halide)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

include(${root}/cmake/Targets.cmake)
add_subdirectory(${root}/runtime runtime)
add_subdirectory(${root}/runtime/native native)
add_subdirectory(${root}/runtime/library library)
