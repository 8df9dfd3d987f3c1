if(TUSKER_TOOL)
  tusker_test(tflite tk_engine tk_emit)
  tusker_fuzzer(tflite tk_engine tk_emit)
endif()
