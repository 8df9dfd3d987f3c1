# The portable core and the drivers, built for the simulator. firmware/ builds them for the boards.
file(GLOB sources CONFIGURE_DEPENDS core/*.c drivers/*.c boot/slots.c)
add_library(tk_node STATIC ${sources})
target_link_libraries(tk_node PUBLIC tk_common)

pkg_check_modules(NODE_HOST REQUIRED IMPORTED_TARGET GLOBAL libsodium)
file(GLOB host CONFIGURE_DEPENDS host/*.c)
add_library(tk_node_host STATIC ${host})
target_link_libraries(tk_node_host PUBLIC tk_node tk_data tk_table tk_report PkgConfig::NODE_HOST)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/node ${PROJECT_SOURCE_DIR}/common ${PROJECT_SOURCE_DIR}/include
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tusker/firmware COMPONENT tools PATTERN host EXCLUDE)
