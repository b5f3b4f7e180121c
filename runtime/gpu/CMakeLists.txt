weft_add_layer(WeftGpu USES WeftNative SOURCES
  Arguments.cpp Device.cpp GpuEngine.cpp OpenGpu.cpp Routine.cpp)

# Only headers are needed here: a program opens its driver when it starts.
find_path(WEFT_OPENCL_HEADERS CL/cl.h REQUIRED)
weft_add_layer(WeftOpenCl USES WeftGpu SOURCES OpenCl.cpp)
target_compile_definitions(WeftOpenCl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_include_directories(WeftOpenCl SYSTEM PRIVATE ${WEFT_OPENCL_HEADERS})

find_path(WEFT_CUDA_HEADERS cublasLt.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(WEFT_CUDA_HEADERS)
  weft_add_layer(WeftCuda USES WeftGpu SOURCES Cublas.cpp CublasLt.cpp Cuda.cpp LibraryFolders.cpp)
  target_include_directories(WeftCuda SYSTEM PRIVATE ${WEFT_CUDA_HEADERS})
endif()
