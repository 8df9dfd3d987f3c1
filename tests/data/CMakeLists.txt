if(NOT TARGET tk_data)
  return()
endif()
add_library(tk_data_fixtures STATIC fixtures.c)
target_link_libraries(tk_data_fixtures PUBLIC tk_testing tk_data)

tusker_test(prepare tk_common)
tusker_test(dataset tk_data_fixtures)
tusker_test(loader tk_data_fixtures)
