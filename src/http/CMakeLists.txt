pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd gnutls jansson libsodium)
find_package(Threads REQUIRED)
tusker_part(http tk_base PkgConfig::HTTP Threads::Threads)
