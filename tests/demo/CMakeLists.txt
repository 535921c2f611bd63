rowpart_add_tests(rowpart-demo-tests demo .)
target_link_libraries(rowpart-demo-tests PRIVATE rowpart-demo)

# The tests look for the program and the sample beside themselves, so the build folder can be moved.
add_dependencies(rowpart-demo-tests rowpart-gbdt)
configure_file(${PROJECT_SOURCE_DIR}/demo/data/penguins.csv ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COPYONLY)

if(TARGET rowpart-gbdt-mpi AND ROWPART_HAS_CUDA AND ROWPART_NCCL_INCLUDE)
  add_subdirectory(nccl)
endif()

add_test(NAME demo.script COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/script_test.sh ${PROJECT_SOURCE_DIR})
set_tests_properties(demo.script PROPERTIES LABELS demo)
