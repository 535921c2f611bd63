find_package(GTest REQUIRED)
include(GoogleTest)

function(rowpart_add_tests target label)
  add_executable(${target})
  rowpart_add_folders(${target} ${ARGN})
  rowpart_configure(${target})
  target_link_libraries(${target} PRIVATE rowpart-test-support GTest::gtest_main)
  # GoogleTest's macros take twice as long to compile at -O3, and the hot loops are in support/.
  target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES LABELS ${label})
endfunction()

add_library(rowpart-test-support STATIC)
rowpart_add_folders(rowpart-test-support support)
rowpart_configure(rowpart-test-support)
target_include_directories(rowpart-test-support PUBLIC .)
target_link_libraries(rowpart-test-support PUBLIC rowpart GTest::gmock)
if(ROWPART_HAS_CUDA)
  target_link_libraries(rowpart-test-support PUBLIC CUDA::cudart_static)
endif()

rowpart_add_tests(rowpart-large-tests large large)
rowpart_add_tests(rowpart-tests library
  common common/runtime common/array common/scan common/select
  tree tree/binning tree/partitioner tree/bootstrap tree/scale tree/histogram tree/rank
  tree/criterion tree/predict tree/quantile tree/grow model)
set_source_files_properties(common/select/select_cpu_test.cc common/select/select_methods_test.cc
                            tree/grow/lookahead_test.cc tree/grow/allowed_features_test.cc
                            tree/small_gpu.cc
                            PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(rowpart-tests PRIVATE ROWPART_PROJECT_VERSION="${PROJECT_VERSION}")

if(ROWPART_BUILD_DEMO)
  add_subdirectory(demo)
  add_subdirectory(fuzz)
endif()
add_subdirectory(release)

# A sanitized library cannot be loaded into a plain Python.
find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND AND NOT CMAKE_C_FLAGS MATCHES -fsanitize)
  add_test(NAME binding.ctypes
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/binding/test_ctypes.py
                   $<TARGET_FILE:rowpart-shared> ${PROJECT_VERSION})
endif()
