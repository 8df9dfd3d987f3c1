pkg_check_modules(EVAL_JSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
tusker_part(eval tk_scenes tk_report tk_runner tk_graph PkgConfig::EVAL_JSON)
