pkg_check_modules(PNG REQUIRED IMPORTED_TARGET GLOBAL libpng)
tusker_part(png tk_base PkgConfig::PNG)
