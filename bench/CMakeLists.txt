add_executable(rowpart-bench)
rowpart_add_folders(rowpart-bench .)
rowpart_configure(rowpart-bench)
find_package(OpenMP REQUIRED COMPONENTS C)
target_link_libraries(rowpart-bench PRIVATE rowpart OpenMP::OpenMP_C m)

if(ROWPART_BUILD_TESTS)
  # The benchmark checks its results, so a few small cases test it whole.
  add_test(NAME bench.cases COMMAND rowpart-bench --filter replay/100k,/1x1048576)
  set_tests_properties(bench.cases PROPERTIES LABELS bench)

  find_package(Python3 3.10 COMPONENTS Interpreter)
  if(Python3_FOUND)
    add_test(NAME bench.fit_topk_choice
             COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_fit_topk_choice.py)
    set_tests_properties(bench.fit_topk_choice PROPERTIES LABELS bench)
  endif()
endif()
