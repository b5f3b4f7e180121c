weft_add_library(WeftDriver
  AutoschedulerFlags.cpp Conventions.cpp ConvertedFolder.cpp Driver.cpp Examples.cpp Export.cpp
  ForeignConfig.cpp ForeignFolder.cpp ForeignTokenizer.cpp UnreadKeys.cpp
  FormatFiles.cpp Header.cpp HeldWeights.cpp Import.cpp Installation.cpp Library.cpp LoadedModel.cpp NewProject.cpp
  CrashGuard.cpp IrFile.cpp LinalgExport.cpp PassFlags.cpp
  ModelNumbers.cpp OutputKinds.cpp Pruning.cpp Storage.cpp TiedHead.cpp
  Report.cpp ScheduleSession.cpp Schedules.cpp StoredView.cpp TargetFlags.cpp Unigram.cpp
  Meter.cpp NamedWeights.cpp ShippedModels.cpp SideFiles.cpp adapters/Merge.cpp adapters/Peft.cpp
  quantize/Balance.cpp quantize/Calibration.cpp quantize/Choice.cpp quantize/Comparison.cpp
  quantize/Conversion.cpp quantize/LoadedProgram.cpp quantize/Quantize.cpp
  quantize/Rounding.cpp quantize/Sample.cpp quantize/Uses.cpp)
weft_use_mlir(WeftDriver)
target_link_libraries(WeftDriver PUBLIC WeftBuild WeftEditor WeftFrontend WeftInterpreter WeftLinalg WeftReport WeftRuntime WeftTune)
# Its search should be vectorised, and give the same bytes on every CPU.
set_source_files_properties(quantize/Rounding.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=off" SKIP_PRECOMPILE_HEADERS ON)
if(WEFT_SANITIZE)
  # Instrumented loops cannot be.
  set_property(SOURCE quantize/Rounding.cpp APPEND PROPERTY COMPILE_OPTIONS -Wno-pass-failed)
endif()
set_property(SOURCE Installation.cpp PROPERTY COMPILE_DEFINITIONS
  WEFT_BUNDLE=$<BOOL:${WEFT_BUNDLE}> WEFT_VERSION="${PROJECT_VERSION}")

weft_add_tool(weft Main.cpp)
target_link_libraries(weft PRIVATE CLI11::CLI11 WeftDriver)
weft_host_plugins(weft)
add_dependencies(weft WeftLibrary WeftOpenCl WeftStatic)
if(TARGET WeftCuda)
  add_dependencies(weft WeftCuda)
endif()
# CLI11 takes a minute to optimise, and runs once.
set_property(SOURCE Main.cpp PROPERTY COMPILE_OPTIONS -O0)
