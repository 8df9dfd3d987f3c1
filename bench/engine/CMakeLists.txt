if(TARGET tk_engine)
  add_executable(bench_steps steps.c)
  target_link_libraries(bench_steps PRIVATE tk_engine)
endif()

add_library(count_instructions MODULE count_instructions.c)
set_target_properties(count_instructions PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
