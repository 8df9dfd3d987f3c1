if(TARGET tk_engine)
  add_executable(bench_steps steps.c)
  target_link_libraries(bench_steps PRIVATE tk_engine)
endif()
