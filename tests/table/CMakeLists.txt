if(TARGET tk_table)
  tusker_test(table tk_table)
  tusker_fuzzer(table tk_table)
endif()
