if(TUSKER_TOOL)
  tusker_test(loader tk_data_fixtures)
  tusker_test(scenes tk_data_fixtures)
endif()
