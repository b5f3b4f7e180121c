cmake_minimum_required(VERSION 3.25)
if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER clang-22)
  set(CMAKE_CXX_COMPILER clang++-22)
endif()
project(HardTanh LANGUAGES C CXX)

find_package(Weft REQUIRED COMPONENTS Development)
weft_add_pass_plugin(HardTanh HardTanh.cpp)
