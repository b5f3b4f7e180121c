# A stand-in for NVIDIA's driver and cuBLASLt. See docs/internals/testing.md.

# A warp's lanes are loops, which must vectorise. Registers are read as words of either width, and
# each instruction rounds on its own.
set(fast -O2 -march=native -fno-math-errno -fno-strict-aliasing -ffp-contract=off)

weft_add_library(WeftPtx
  instructions/AsyncCopies.cpp
  instructions/Collectives.cpp
  instructions/Comparisons.cpp
  instructions/Control.cpp
  instructions/Conversions.cpp
  instructions/Decoder.cpp
  instructions/Floats.cpp
  instructions/Integers.cpp
  instructions/Lanewise.cpp
  instructions/Moves.cpp
  instructions/TensorCores.cpp
  machine/Access.cpp
  machine/Launch.cpp
  machine/Memory.cpp
  machine/Races.cpp
  machine/Warp.cpp
  ptx/Kernel.cpp
  ptx/KernelBuilder.cpp
  ptx/Lexer.cpp
  ptx/Parser.cpp
  ptx/Registers.cpp)
target_compile_options(WeftPtx PRIVATE ${fast} -fno-semantic-interposition)
target_link_libraries(WeftPtx PUBLIC fmt::fmt)

if(NOT WEFT_CUDA_HEADERS)
  return()
endif()

# Each library has a folder to itself, so that a test chooses what a program finds.
function(weft_name_stand_in target name version)
  weft_configure_target(${target})
  target_include_directories(${target} SYSTEM PUBLIC ${WEFT_CUDA_HEADERS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}-${version})
  add_dependencies(weft-stand-in ${target})
endfunction()

add_custom_target(weft-stand-in)

add_library(WeftStandInDriver SHARED
  driver/Allocations.cpp
  driver/Devices.cpp
  driver/Driver.cpp
  driver/Modules.cpp
  driver/Report.cpp
  driver/Settings.cpp
  driver/Streams.cpp)
weft_name_stand_in(WeftStandInDriver cuda 1)
target_link_libraries(WeftStandInDriver PRIVATE WeftPtx nlohmann_json::nlohmann_json)

add_library(WeftStandInMatmul OBJECT cublas/CublasLt.cpp cublas/Matmul.cpp)
weft_configure_target(WeftStandInMatmul)
target_compile_options(WeftStandInMatmul PRIVATE ${fast})
target_link_libraries(WeftStandInMatmul PUBLIC WeftStandInDriver fmt::fmt)

foreach(major 12 13)
  add_library(WeftStandInCublas${major} SHARED cublas/Version.cpp)
  weft_name_stand_in(WeftStandInCublas${major} cublasLt ${major})
  target_compile_definitions(WeftStandInCublas${major} PRIVATE WEFT_CUBLAS_MAJOR=${major})
  target_link_libraries(WeftStandInCublas${major} PRIVATE WeftStandInMatmul)
endforeach()

if(GTest_FOUND)
  weft_add_tool(weft-stand-in-tests
    tests/ArithmeticTest.cpp
    tests/ChecksTest.cpp
    tests/CublasTest.cpp
    tests/DriverTest.cpp
    tests/Gpu.cpp
    tests/WarpTest.cpp)
  target_compile_options(weft-stand-in-tests PRIVATE -O0)
  target_link_libraries(weft-stand-in-tests PRIVATE
    GTest::gmock GTest::gtest_main WeftStandInCublas13 WeftStandInDriver
    nlohmann_json::nlohmann_json)
  add_dependencies(weft-stand-in weft-stand-in-tests)
endif()
