if(NOT TARGET tk_sim)
  return()
endif()

add_library(node_rig STATIC rig.c cable.c)
target_link_libraries(node_rig PUBLIC tk_sim tk_testing)
target_compile_definitions(node_rig PUBLIC SANITIZED=$<BOOL:${TUSKER_SANITIZE}>) # the long tests are then shorter
foreach(name camera reporting warning visits released pictures field detector power_cuts soak scenery console commands sinks)
  tusker_test(node_${name} node_rig)
endforeach()
foreach(name parts battery update commissioning)
  tusker_test(hardware_${name} node_rig)
endforeach()
set_tests_properties(node_power_cuts node_soak hardware_update PROPERTIES LABELS "unit;slow")
tusker_python_test(registers)

if(NOT TUSKER_SANITIZE AND NOT TUSKER_FUZZ) # Renode cannot load a sanitized library
  add_library(tusker_bridge MODULE renode/bridge.c)
  target_link_libraries(tusker_bridge PRIVATE tk_devices)
  tusker_test(node_renode tk_sim)
  add_dependencies(test_node_renode tusker_bridge)
  set_tests_properties(node_renode PROPERTIES LABELS renode TIMEOUT 1800)
endif()

add_library(fuzzed_board STATIC fuzzed_board.c)
target_link_libraries(fuzzed_board PUBLIC tk_node)
foreach(name uplink downlink shell camera modem update)
  tusker_fuzzer(${name} fuzzed_board)
endforeach()
