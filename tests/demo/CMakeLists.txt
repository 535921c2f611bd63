rowpart_add_tests(rowpart-demo-tests demo .)
target_link_libraries(rowpart-demo-tests PRIVATE rowpart-demo)

# The tests look for the program and the sample beside themselves, so the build folder can be moved.
add_dependencies(rowpart-demo-tests rowpart-gbdt)
configure_file(${PROJECT_SOURCE_DIR}/demo/data/penguins.csv ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} COPYONLY)
