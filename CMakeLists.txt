cmake_minimum_required(VERSION 3.20...4.0)
project(costsweep LANGUAGES CXX)

option(COSTSWEEP_WERROR "Treat compiler warnings as errors" OFF)
option(COSTSWEEP_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(MSVC)
  message(FATAL_ERROR "costsweep needs GCC or Clang. On Windows, build it under WSL.")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS cpp/kernel/*/*.cpp cpp/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_include_directories(_core PRIVATE cpp)
target_link_libraries(_core PRIVATE Threads::Threads)

# Fused multiply-adds would make results depend on the CPU.
target_compile_options(_core PRIVATE -ffp-contract=off -Wall -Wextra -Wconversion -Wshadow)

if(COSTSWEEP_WERROR)
  target_compile_options(_core PRIVATE -Werror)
endif()

if(COSTSWEEP_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(_core PRIVATE ${sanitizers} -O1 -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(_core PRIVATE ${sanitizers})
endif()

install(TARGETS _core LIBRARY DESTINATION costsweep)
