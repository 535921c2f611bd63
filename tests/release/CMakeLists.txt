# What was built or stored with 0.1 must keep working. README.md describes the files.
set(old_headers ${CMAKE_CURRENT_SOURCE_DIR}/0.1/include)

# To a linker this is 0.1's library: the same soname, and its functions with no symbol versions.
file(GLOB headers ${old_headers}/rowpart/*.h)
set(definitions "")
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "\nROWPART_API [^(]+" declarations "${text}")
  list(TRANSFORM declarations REPLACE "^.*(rowpart_[a-z_]+)$" "void \\1(void) {}\n")
  string(APPEND definitions ${declarations})
endforeach()
file(CONFIGURE OUTPUT symbols.c CONTENT "${definitions}")
add_library(release-symbols SHARED ${CMAKE_CURRENT_BINARY_DIR}/symbols.c)
set_target_properties(release-symbols PROPERTIES OUTPUT_NAME rowpart SOVERSION 0)

# A program that is compiled and linked against 0.1, and loads today's library when it runs.
function(rowpart_add_old_program name source)
  set(target release-${name})
  add_executable(${target} ${source})
  rowpart_configure(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${old_headers})
  target_link_libraries(${target} PRIVATE release-symbols)
  add_dependencies(${target} rowpart-shared)
  # A relative path, so that the build folder can be moved.
  file(RELATIVE_PATH library_folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${PROJECT_BINARY_DIR}/src)
  set_target_properties(${target} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/${library_folder})
  add_test(NAME release.${name} COMMAND ${target})
  set_tests_properties(release.${name} PROPERTIES LABELS release SKIP_RETURN_CODE 77)
endfunction()

rowpart_add_old_program(client client.c)
target_sources(release-client PRIVATE fixed_layouts.c)
if(ROWPART_HAS_CUDA)
  rowpart_add_old_program(predicate predicate.cu)
endif()

# The same source must also compile and run with today's headers.
add_executable(release-recompiled client.c fixed_layouts.c)
rowpart_configure(release-recompiled)
target_link_libraries(release-recompiled PRIVATE rowpart)
add_test(NAME release.recompiled COMMAND release-recompiled)
set_tests_properties(release.recompiled PROPERTIES LABELS release)

function(rowpart_add_old_model model expected)
  add_test(NAME release.model.${expected} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/0.1/models
           COMMAND bash -o pipefail -c "\"$@\" | diff ${expected}.txt -" bash
                   $<TARGET_FILE:rowpart-gbdt> predict ${model}.json houses.csv ${ARGN})
  set_tests_properties(release.model.${expected} PROPERTIES LABELS release)
endfunction()

if(ROWPART_BUILD_DEMO)
  rowpart_add_old_model(regression regression)
  foreach(model binary multiclass)
    rowpart_add_old_model(${model} ${model})
    rowpart_add_old_model(${model} ${model}_classes --classes)
  endforeach()
endif()
