if(TUSKER_TOOL)
  tusker_test(quantize tk_load)
endif()
