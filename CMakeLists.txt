cmake_minimum_required(VERSION 3.20...4.0)
project(costsweep LANGUAGES CXX)

option(COSTSWEEP_WERROR "Treat compiler warnings as errors" OFF)
option(COSTSWEEP_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(COSTSWEEP_STANDARD "Build without compiler extensions, as strict C++17" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

if(CMAKE_CROSSCOMPILING AND NOT SKBUILD)
  find_package(Python REQUIRED COMPONENTS Development.Module)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
endif()
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

include_directories(cpp)

# Fused multiply-adds would make results depend on the CPU. MSVC leaves them out from 2022 on.
if(MSVC)
  add_compile_options(
    /fp:precise /permissive- /bigobj /utf-8 /Zc:preprocessor /constexpr:steps1000000)
else()
  add_compile_options(-ffp-contract=off -Wall -Wextra -Wconversion -Wshadow)
endif()

if(MINGW)
  add_link_options(-static)  # Python would not find the compiler's own libraries
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # On Windows, GCC does not align the stack for AVX.
    add_compile_options(-Wa,-muse-unaligned-vector-move)
  endif()
endif()

if(COSTSWEEP_WERROR)
  add_compile_options($<IF:$<BOOL:${MSVC}>,/WX,-Werror>)
endif()

if(COSTSWEEP_STANDARD)
  add_compile_definitions(COSTSWEEP_STANDARD)
  add_compile_options($<$<NOT:$<BOOL:${MSVC}>>:-pedantic-errors>)
endif()

if(COSTSWEEP_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()

# Files are compiled in a few units, or most of the work would be the same headers and templates.
set(curves_folders kernel/support kernel/input kernel/curve kernel/geometry kernel/metrics)
set(sorts_folders kernel/sort kernel/prune)
set(resamples_folders kernel/rules kernel/bootstrap kernel/compare)
set(forecast_folders kernel/forecast)
set(bindings_folders bindings)
foreach(unit curves sorts resamples forecast bindings)
  list(TRANSFORM ${unit}_folders REPLACE ".+" "cpp/\\0/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB ${unit} CONFIGURE_DEPENDS ${patterns})
  set_source_files_properties(${${unit}} PROPERTIES UNITY_GROUP ${unit})
endforeach()

# No row passes through the bindings, so they are optimized less. They are linked last, so that
# where they share an inline function with the kernel, the kernel's copy is kept.
add_library(kernel OBJECT ${curves} ${sorts} ${resamples} ${forecast})
pybind11_add_module(_kernel NO_EXTRAS $<TARGET_OBJECTS:kernel> ${bindings})
set_target_properties(kernel _kernel PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_MODE GROUP POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
if(NOT MSVC AND NOT COSTSWEEP_SANITIZE)
  target_compile_options(_kernel PRIVATE $<$<CONFIG:Release>:-O2>)
endif()
target_link_libraries(_kernel PRIVATE Threads::Threads)

install(TARGETS _kernel LIBRARY DESTINATION costsweep)
