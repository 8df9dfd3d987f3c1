if(TUSKER_TOOL)
  tusker_python_test(pinned)
  tusker_python_test(field)
endif()
