pkg_check_modules(POPT REQUIRED IMPORTED_TARGET popt)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# Each cmd_NAME.c defines tk_command_NAME.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cmd_*.c)
string(REGEX REPLACE "cmd_([a-z_]+)\\.c;?" "X(\\1) " commands "${commands}")
file(CONFIGURE OUTPUT commands.h CONTENT "#define TK_COMMANDS(X) ${commands}\n")

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tusker ${sources})
target_include_directories(tusker PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tusker PRIVATE PkgConfig::POPT PkgConfig::JANSSON)
foreach(part base common model engine onnx load emit profile report data eval quantize train search listen sim)
  if(TARGET tk_${part})
    target_link_libraries(tusker PRIVATE tk_${part})
  endif()
endforeach()
install(TARGETS tusker COMPONENT tools)
