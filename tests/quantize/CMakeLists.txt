if(TUSKER_TOOL)
  tusker_test(quantize tk_runner tk_quantize)
endif()
