if(TUSKER_TOOL AND TUSKER_STATION)
  tusker_python_test(whole_way)
endif()
