weft_add_tool(weft-runtime-tests
  Allocations.cpp
  ArenaTest.cpp
  BenchTest.cpp
  DeviceTest.cpp
  GridTest.cpp
  LauncherTest.cpp
  MachineTest.cpp
  MetricsTest.cpp
  RanksTest.cpp
  ReaderTest.cpp
  RunningTextTest.cpp
  SafetensorsTest.cpp
  SentenceReaderTest.cpp
  SentenceSetTest.cpp
  SessionTest.cpp
  StagesTest.cpp
  SupervisedTest.cpp
  Support.cpp
  TableTest.cpp
  ThreadPoolTest.cpp
  ToyModel.cpp
  TrainTest.cpp
  WordSplitterTest.cpp)
# The rest of WeftGpu needs a model and a driver.
foreach(name Arguments Device Routine)
  target_sources(weft-runtime-tests PRIVATE ${PROJECT_SOURCE_DIR}/runtime/gpu/${name}.cpp)
endforeach()
target_compile_options(weft-runtime-tests PRIVATE -O0)
target_compile_definitions(weft-runtime-tests PRIVATE WEFT_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
target_precompile_headers(weft-runtime-tests PRIVATE
  <fmt/format.h> <gtest/gtest.h> <nlohmann/json.hpp>)
target_link_libraries(weft-runtime-tests PRIVATE GTest::gtest_main WeftNative WeftRuntime)
add_dependencies(check-weft weft-runtime-tests)
# Allocations.cpp defines `operator new`, which TSan's library would define again.
if(WEFT_SANITIZE STREQUAL "thread")
  target_link_options(weft-runtime-tests PRIVATE -fno-sanitize-link-c++-runtime)
endif()
