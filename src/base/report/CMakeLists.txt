pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
tusker_part(report tk_png PkgConfig::SODIUM)
tusker_embed(tk_report tk_report_files report.css)
