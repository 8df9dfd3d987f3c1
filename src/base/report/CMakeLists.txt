pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET GLOBAL nettle)
tusker_part(report tk_base tk_data PkgConfig::NETTLE)
tusker_embed(tk_report tk_report_files report.css)
