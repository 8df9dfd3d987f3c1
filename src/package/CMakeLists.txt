add_library(tk_package STATIC build_systems.c request.c self_test.c)
target_link_libraries(tk_package PUBLIC tk_emit tk_engine)

# The compiler for Python.
add_library(tusker_compiler MODULE binding.c)
target_link_libraries(tusker_compiler PRIVATE tk_package)
target_link_options(tusker_compiler PRIVATE -Wl,--gc-sections)
set_target_properties(tusker_compiler PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(SKBUILD)
  install(TARGETS tusker_compiler DESTINATION tusker COMPONENT python)
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/TuskerModel.cmake DESTINATION tusker COMPONENT python)
elseif(TUSKER_TOOL)
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/TuskerModel.cmake DESTINATION ${CMAKE_INSTALL_DATADIR}/tusker COMPONENT tools)
endif()
