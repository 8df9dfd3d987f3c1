if(TUSKER_TOOL)
  tusker_test(outputs)
  add_dependencies(test_outputs tusker)
endif()
