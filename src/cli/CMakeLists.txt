pkg_check_modules(POPT REQUIRED IMPORTED_TARGET popt)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# Each cmd_NAME.c defines tk_command_NAME.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cmd_*.c)
string(REGEX REPLACE "cmd_([a-z_]+)\\.c;?" "X(\\1) " commands "${commands}")
file(CONFIGURE OUTPUT commands.h CONTENT "#define TK_COMMANDS(X) ${commands}\n")

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tusker ${sources})
target_include_directories(tusker PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tusker PRIVATE tk_package tk_listen tk_search tk_site PkgConfig::POPT PkgConfig::JANSSON)
tusker_embed(tusker tk_shipped_model ${PROJECT_SOURCE_DIR}/models/elephant.tflite) # for `battery`
install(TARGETS tusker COMPONENT tools)

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT tusker.1 completion.bash DEPENDS tusker
                     COMMAND tusker --manual > tusker.1 COMMAND tusker --completion > completion.bash)
  add_custom_target(manual ALL DEPENDS tusker.1 completion.bash)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tusker.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT tools)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/completion.bash RENAME tusker
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT tools)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/models DESTINATION ${CMAKE_INSTALL_DATADIR}/tusker COMPONENT tools)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ ${PROJECT_SOURCE_DIR}/examples TYPE DOC COMPONENT tools)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC COMPONENT tools)
