if(NOT TARGET tusker_static)
  return()
endif()

add_executable(run_cases run_cases.c)
target_link_libraries(run_cases PRIVATE tusker_static)

tusker_test(engine_library tusker_static)
target_link_options(test_engine_library PRIVATE -Wl,--wrap=malloc,--wrap=calloc,--wrap=free)

tusker_python_test(engine_kernels)
tusker_python_test(engine_package)
if(TARGET tusker)
  tusker_python_test(engine_helium)
  tusker_python_test(engine_binding)
endif()
