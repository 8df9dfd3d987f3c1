pkg_check_modules(STATION REQUIRED IMPORTED_TARGET GLOBAL
                  sqlite3>=3.38 libmosquitto>=2.0 libcurl jansson libarchive inih libsodium popt)
find_package(Threads REQUIRED)
find_path(TUSKER_LEAFLET leaflet.min.js PATHS /usr/share/javascript/leaflet REQUIRED)
find_path(TUSKER_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS station.c */*.c)
add_library(tk_station STATIC ${sources})
target_link_libraries(tk_station PUBLIC tk_common tk_table tk_png tk_report tk_http PkgConfig::STATION Threads::Threads)

file(GLOB schemas CONFIGURE_DEPENDS store/schema-*.sql)
tusker_embed(tk_station tk_schemas ${schemas})
file(GLOB dashboard CONFIGURE_DEPENDS dashboard/*)
tusker_embed(tk_station tk_dashboard ${dashboard} ${TUSKER_LEAFLET}/leaflet.min.js ${TUSKER_LEAFLET}/leaflet.css
             ${TUSKER_CHART_JS}/chart.min.js)

add_executable(tusker-station main.c)
target_link_libraries(tusker-station PRIVATE tk_station)

install(TARGETS tusker-station COMPONENT station)
install(FILES share/station.conf share/codec.js share/grafana.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tusker-station COMPONENT station)
install(FILES share/tusker-station.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT station)
install(FILES share/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME tusker-station COMPONENT station)
install(FILES share/tusker-station.service DESTINATION lib/systemd/system COMPONENT station)
install(FILES share/sysusers.conf DESTINATION lib/sysusers.d RENAME tusker-station.conf COMPONENT station)
