pkg_check_modules(LISTEN REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
tusker_part(listen tk_eval PkgConfig::LISTEN)
tusker_embed(tk_listen tk_listen_page page/index.html page/page.css page/page.js)
