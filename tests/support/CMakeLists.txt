pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET GLOBAL cmocka)
tusker_part(testing tk_base PkgConfig::CMOCKA)
