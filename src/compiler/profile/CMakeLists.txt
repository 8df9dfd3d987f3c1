pkg_check_modules(UNICORN REQUIRED IMPORTED_TARGET unicorn)
pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)
tusker_part(profile tk_emit PkgConfig::UNICORN PkgConfig::CAPSTONE)
