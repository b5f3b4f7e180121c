# What an installation holds. `weft` finds it all from its own place, so the build folder has links
# in the same layout.

# A wheel has only this component. Development.cmake installs the other.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Compiler)

function(weft_link_in_build source destination)
  cmake_path(GET destination PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/${destination} SYMBOLIC)
endfunction()

function(weft_provide folder)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    cmake_path(GET source FILENAME name)
    weft_link_in_build(${source} ${folder}/${name})
    if(IS_DIRECTORY ${source})
      install(DIRECTORY ${source} DESTINATION ${folder})
    else()
      install(FILES ${source} DESTINATION ${folder})
    endif()
  endforeach()
endfunction()

weft_provide(share/weft
  examples frontend/stdlib runtime/library/weft.h tools/weft/checkpoints.py
  tools/weft/chat_templates.py tools/weft/template tools/weft/transformers.json)

function(weft_find_system_file result name)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
                  OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT IS_ABSOLUTE ${found})
    message(FATAL_ERROR "${CMAKE_CXX_COMPILER} finds no ${name}")
  endif()
  file(REAL_PATH ${found} found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# What programs are linked with, so that a build needs no toolchain.
foreach(name Scrt1.o rcrt1.o crti.o crtn.o crtbeginS.o crtendS.o libc.a libc_nonshared.a libgcc.a
             libgcc_eh.a libjpeg.a libm.a libpcre2-8.a libpng16.a libstdc++.a libutf8proc.a libz.a)
  weft_find_system_file(source ${name})
  if(name STREQUAL libm.a)
    # That is a linker script, which names the archive.
    file(READ ${source} script)
    string(REGEX MATCH "/[^ ]*libm-[0-9.]+a" source "${script}")
  endif()
  weft_link_in_build(${source} lib/weft/${name})
  install(FILES ${source} DESTINATION lib/weft RENAME ${name})
endforeach()

# What programs open when they need it.
if(WEFT_BUNDLE)
  foreach(name libjpeg.so.62 libpng16.so.16 libprotobuf.so.32 libsentencepiece.so.0
               libsentencepiece_train.so.0)
    weft_find_system_file(source ${name})
    set(copy ${PROJECT_BINARY_DIR}/bundled-${name})
    execute_process(COMMAND patchelf --set-rpath $ORIGIN --output ${copy} ${source}
                    COMMAND_ERROR_IS_FATAL ANY)
    install(FILES ${copy} DESTINATION lib/weft/bundled RENAME ${name})
  endforeach()
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(WeftConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
weft_provide(lib/cmake/Weft cmake/WeftConfig.cmake ${PROJECT_BINARY_DIR}/WeftConfigVersion.cmake)

# A wheel depends on these packages instead.
if(EXISTS ${PROJECT_SOURCE_DIR}/.deps/hub/python AND NOT SKBUILD)
  weft_provide(lib/weft .deps/hub/python)
endif()

# Only a checkout has these.
weft_link_in_build(${PROJECT_SOURCE_DIR}/.deps/venv lib/weft/venv)
weft_link_in_build(${PROJECT_SOURCE_DIR}/build/arm64/lib lib/weft/arm64)
weft_link_in_build(${PROJECT_SOURCE_DIR}/.deps/arm64 lib/weft/arm64-sysroot)

set_target_properties(weft weft-parquet PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/weft")
if(NOT WEFT_BUNDLE)
  set_property(TARGET weft APPEND PROPERTY INSTALL_RPATH ${LLVM_LIBRARY_DIR})
endif()
install(TARGETS weft weft-parquet)
install(TARGETS WeftCommands WeftCore WeftData WeftGpu WeftIo WeftLibrary WeftNative WeftOpenCl
                WeftPredict WeftProgram WeftServe WeftStatic WeftText WeftTrain DESTINATION lib/weft)
if(TARGET WeftCuda)
  install(TARGETS WeftCuda DESTINATION lib/weft)
endif()
install(FILES ${WEFT_HALIDE_LIBRARY} ${WEFT_ARROW_LIBRARIES} DESTINATION lib/weft)
foreach(autoscheduler adams2019 li2018 mullapudi2016)
  install(FILES ${WEFT_HALIDE_ROOT}/lib64/libautoschedule_${autoscheduler}.so DESTINATION lib/weft)
endforeach()

install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/weft)
install(DIRECTORY docs DESTINATION share/doc/weft)
# The terms of others' code that the installed files contain.
install(FILES ${WEFT_HALIDE_ROOT}/../halide-21.0.0.dist-info/licenses/LICENSE.txt
        DESTINATION share/doc/weft/licenses RENAME halide)
install(DIRECTORY ${WEFT_ARROW_ROOT}/../pyarrow-27.0.0.dist-info/licenses/
        DESTINATION share/doc/weft/licenses/arrow)
foreach(package libboost1.81-dev libc6-dev libcli11-dev libfmt-dev libjpeg62-turbo liblld-22-dev
                libpcre2-dev libpng16-16 libprotobuf32 libsentencepiece0 libstdc++6
                libutf8proc-dev libzstd-dev nlohmann-json3-dev zlib1g)
  file(REAL_PATH /usr/share/doc/${package}/copyright terms)
  install(FILES ${terms} DESTINATION share/doc/weft/licenses RENAME ${package})
endforeach()

# A wheel has the Python package already, with all of the above inside it.
if(NOT SKBUILD)
  install(DIRECTORY python/weft DESTINATION lib/python3/dist-packages PATTERN __pycache__ EXCLUDE)
endif()

# Plug-ins need MLIR's shared library.
if(WEFT_BUNDLE)
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Development.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Weft developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiles a model into a native program that trains and runs it")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
list(JOIN WEFT_RUN_PACKAGES ", " depends)
set(CPACK_DEBIAN_COMPILER_PACKAGE_NAME weft)
set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS "${depends}, libdlpack-dev")
set(CPACK_DEBIAN_COMPILER_PACKAGE_RECOMMENDS python3-numpy)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME weft-dev)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "weft-opt, and the dialect's headers and libraries")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS
  "weft (= ${PROJECT_VERSION}), libmlir-22-dev, llvm-22-dev, mlir-22-tools")
include(CPack)
