pkg_check_modules(EVAL_JSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
tusker_part(eval tk_data tk_report tk_load tk_model PkgConfig::EVAL_JSON)
