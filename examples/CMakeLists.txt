# Each example checks its own result, so running it is its test.
foreach(example IN ITEMS rank_by_hand)
  add_executable(${example} ${example}.c)
  rowpart_configure(${example})
  target_link_libraries(${example} PRIVATE rowpart::rowpart)
  add_test(NAME example.${example} COMMAND ${example})
  set_tests_properties(example.${example} PROPERTIES LABELS examples)
endforeach()
