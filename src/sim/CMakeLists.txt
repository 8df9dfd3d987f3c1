find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(SIM REQUIRED IMPORTED_TARGET GLOBAL jansson libcurl libmosquitto libsodium)

# The device models stand alone, because Renode loads them too.
file(GLOB devices CONFIGURE_DEPENDS devices/*.c)
add_library(tk_devices STATIC ${devices})
target_link_libraries(tk_devices PUBLIC tk_common m)
tusker_vectorise(tk_devices)

tusker_part(sim tk_devices tk_node tk_node_host tk_scenes tk_eval tk_profile OpenMP::OpenMP_C PkgConfig::SIM)
tusker_vectorise(tk_sim)

file(GLOB site CONFIGURE_DEPENDS site/*.c)
add_library(tk_site STATIC ${site})
target_link_libraries(tk_site PUBLIC tk_sim tk_station)

# A rehearsal spends half of its time in the node's loops over pixels.
tusker_vectorise(tk_common)
tusker_vectorise(tk_node)
