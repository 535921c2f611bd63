# Turns ROWPART_CUDA (AUTO, ON or OFF) into ROWPART_HAS_CUDA, and enables the language.

set(ROWPART_HAS_CUDA OFF)
string(TOUPPER "${ROWPART_CUDA}" cuda_choice)
if(NOT cuda_choice)
  message(STATUS "rowpart: CUDA is off; building for the CPU only")
  return()
endif()

# The toolkit's installer does not put nvcc on PATH.
find_program(ROWPART_NVCC nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda
             PATH_SUFFIXES bin)
if(ROWPART_NVCC AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(ENV{CUDACXX} ${ROWPART_NVCC})
endif()

# Code for 8.0 also runs on 8.6 to 8.9, and 90 brings PTX for whatever comes later.
set(default_architectures 75-real 80-real 90)
set(architectures_named ON)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_CUDA_ARCHITECTURES "${default_architectures}" CACHE STRING "CUDA architectures")
  else()
    set(architectures_named OFF)
  endif()
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CXX)
  enable_language(CUDA)
  # That cached nvcc's default, if no one had chosen. A parent project keeps it for its own code,
  # and on later runs it must not pass for a choice.
  if(NOT architectures_named)
    set(ROWPART_NVCC_DEFAULT "${CMAKE_CUDA_ARCHITECTURES}" CACHE INTERNAL "")
  endif()
  if(DEFINED ROWPART_NVCC_DEFAULT AND CMAKE_CUDA_ARCHITECTURES STREQUAL ROWPART_NVCC_DEFAULT)
    set(CMAKE_CUDA_ARCHITECTURES ${default_architectures})
  endif()
  # A batch in host memory travels as a kernel parameter, and older toolkits stop at 4 KB.
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.1)
    find_package(CUDAToolkit REQUIRED)
    set(ROWPART_HAS_CUDA ON)
    return()
  endif()
endif()

if(NOT cuda_choice STREQUAL "AUTO")
  message(FATAL_ERROR "ROWPART_CUDA is on, but no working CUDA toolkit 12.1 or later was found")
endif()
message(STATUS "rowpart: no working CUDA toolkit 12.1 or later; building for the CPU only")
