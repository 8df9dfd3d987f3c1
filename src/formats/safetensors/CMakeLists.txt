find_package(ZLIB REQUIRED)
pkg_check_modules(SAFETENSORS_JSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
tusker_part(safetensors tk_base ZLIB::ZLIB PkgConfig::SAFETENSORS_JSON)
