if(TUSKER_TOOL)
  tusker_python_test(firmware)
endif()
