pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET GLOBAL cmocka)
add_library(tk_testing STATIC testing.c)
target_link_libraries(tk_testing PUBLIC tk_base PkgConfig::CMOCKA)

add_library(tk_replay STATIC replay.c)
target_link_libraries(tk_replay PUBLIC tk_base)
