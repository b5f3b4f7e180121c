# What plug-ins may use, and what an installation has for other tools to link.
set(WEFT_DIALECT_LIBRARIES WeftFusion WeftIR WeftManifest WeftTransforms)

# Under CMAKE_UNITY_BUILD a folder's files are one unit, since they instantiate the same templates.
function(weft_group_by_folder name)
  get_target_property(sources ${name} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${name}/${source} DIRECTORY)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

function(weft_configure_target name)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Werror -Wno-missing-designated-field-initializers)
  weft_group_by_folder(${name})
endfunction()

function(weft_add_library name)
  add_library(${name} STATIC ${ARGN})
  weft_configure_target(${name})
endfunction()

function(weft_add_tool name)
  add_executable(${name} ${ARGN})
  weft_configure_target(${name})
endfunction()

# For targets whose files include MLIR: they share the precompiled header of WeftIR.
function(weft_use_mlir name)
  target_link_libraries(${name} PUBLIC WeftIR)
  target_precompile_headers(${name} REUSE_FROM WeftIR)
  # An executable would be compiled with -fPIE, which the header was not.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
endfunction()

# Generates build/generated/<this folder>/<output> for each pair of output and mlir-tblgen flag.
function(weft_tablegen target source)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  file(GLOB definitions ${CMAKE_CURRENT_SOURCE_DIR}/*.td)
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  set(destination ${PROJECT_BINARY_DIR}/generated/${folder})
  file(MAKE_DIRECTORY ${destination})
  set(outputs)
  while(ARGN)
    list(POP_FRONT ARGN output flag)
    separate_arguments(flag)
    add_custom_command(OUTPUT ${destination}/${output}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${flag} ${includes} -I${PROJECT_SOURCE_DIR}
              ${CMAKE_CURRENT_SOURCE_DIR}/${source} --write-if-changed -o ${destination}/${output}
      DEPENDS ${definitions})
    list(APPEND outputs ${destination}/${output})
  endwhile()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()

# A pass plug-in links none of Weft's code. It finds the dialect in the program that loads it, so
# that the two have one registry of ops and types.
function(weft_host_plugins name)
  target_link_libraries(${name} PRIVATE ${WEFT_DIALECT_LIBRARIES})
  set_property(TARGET ${name} PROPERTY LINK_LIBRARY_OVERRIDE WHOLE_ARCHIVE ${WEFT_DIALECT_LIBRARIES})
  # Functions, vtables and MLIR's type ids. Instances of others' templates would add a megabyte.
  foreach(prefix N NK TVN TIN N4mlir6detail14TypeIDResolverIN)
    target_link_options(${name} PRIVATE "LINKER:--export-dynamic-symbol=_Z${prefix}4weft*")
  endforeach()
endfunction()
