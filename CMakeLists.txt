cmake_minimum_required(VERSION 3.25)
include(cmake/Packages.cmake)
project(Weft VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weft)

# Assertions stay on. The time goes into LLVM and into generated kernels, not into this code.
add_compile_options(-O1)

set(WEFT_SANITIZE "" CACHE STRING "Sanitizers for the compiler and the runtime, as clang lists them")
if(WEFT_SANITIZE)
  set(WEFT_SANITIZER_FLAG -fsanitize=${WEFT_SANITIZE})
  add_compile_options(${WEFT_SANITIZER_FLAG} -fno-sanitize-recover=all -gline-tables-only)
  add_link_options(${WEFT_SANITIZER_FLAG})
  # Programs are linked without Clang, and need the sanitizers' runtimes that it would choose.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} "-###" ${WEFT_SANITIZER_FLAG} -xc++ /dev/null
                  ERROR_VARIABLE commands)
  string(REGEX MATCHALL "/[^\"=]*libclang_rt[^\"]*\\.a\"" runtimes "${commands}")
  string(REGEX REPLACE "[\";]+" " " runtimes "${runtimes}")
  set(WEFT_SANITIZER_WORDS "--export-dynamic --whole-archive ${runtimes} --no-whole-archive")
endif()

option(WEFT_BUNDLE "Make an installation that needs only the libraries of C, C++ and zlib" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(runtime)
add_subdirectory(runtime/native)
add_subdirectory(runtime/gpu)
add_subdirectory(runtime/library)
add_subdirectory(dialect)
add_subdirectory(frontend)
add_subdirectory(editor)
add_subdirectory(lowering)
add_subdirectory(tools)
add_subdirectory(test)

include(cmake/Install.cmake)
