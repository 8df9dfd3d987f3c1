if(TUSKER_TOOL)
  tusker_test(metrics tk_eval)
endif()
