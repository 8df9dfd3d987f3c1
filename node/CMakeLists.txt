# The portable core and the drivers, built for the simulator. firmware/ builds them for the boards.
file(GLOB sources CONFIGURE_DEPENDS core/*.c drivers/*.c boot/slots.c)
add_library(tk_node STATIC ${sources})
target_link_libraries(tk_node PUBLIC tk_common)

add_library(tk_download STATIC host/download.c)
target_link_libraries(tk_download PUBLIC tk_node tk_data)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/node ${PROJECT_SOURCE_DIR}/common ${PROJECT_SOURCE_DIR}/include
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tusker/firmware COMPONENT tools PATTERN host EXCLUDE)
