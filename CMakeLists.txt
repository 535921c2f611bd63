cmake_minimum_required(VERSION 3.22)
project(rowpart VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Row partitioning, selection and split ranking for tree learners")

set(ROWPART_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set_property(CACHE ROWPART_CUDA PROPERTY STRINGS AUTO ON OFF)
option(ROWPART_BUILD_DEMO "Build rowpart-gbdt" ${PROJECT_IS_TOP_LEVEL})
option(ROWPART_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ROWPART_BUILD_BENCH "Build rowpart-bench" ${PROJECT_IS_TOP_LEVEL})
option(ROWPART_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/cuda.cmake)
if(ROWPART_BUILD_DEMO OR ROWPART_BUILD_TESTS OR ROWPART_BUILD_BENCH)
  enable_language(CXX)
endif()
include(cmake/targets.cmake)

add_subdirectory(src)
if(ROWPART_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
