if(NOT TARGET tk_train)
  return()
endif()

tusker_test(arch tk_train)
tusker_test(layers tk_train)
tusker_test(graphs tk_train)
tusker_test(train tk_train)
tusker_test(space tk_search)
tusker_python_test(search)
tusker_python_test(version1)
tusker_fuzzer(arch tk_train)
tusker_fuzzer(space tk_search)

add_executable(train_probe probe.c)
target_link_libraries(train_probe PRIVATE tk_train)
tusker_command_test(pytorch ${CMAKE_CURRENT_SOURCE_DIR}/with_pytorch.sh ${TUSKER_PYTHON}
                    ${CMAKE_CURRENT_SOURCE_DIR}/test_pytorch.py)
set_tests_properties(pytorch PROPERTIES LABELS python)
