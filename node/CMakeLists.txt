# The portable core and the drivers, built for the simulator. firmware/ builds them for the boards.
file(GLOB sources CONFIGURE_DEPENDS core/*.c drivers/*.c)
add_library(tk_node STATIC ${sources})
target_link_libraries(tk_node PUBLIC tk_common)
