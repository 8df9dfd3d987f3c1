if(TUSKER_TOOL)
  tusker_test(graph tk_graph)
endif()
