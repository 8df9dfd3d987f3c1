# libtusker, and the files by which other builds find it.
include(CMakePackageConfigHelpers)

add_library(tusker_shared SHARED $<TARGET_OBJECTS:tk_engine_objects>)
target_link_libraries(tusker_shared PRIVATE tk_plan tk_tflite tk_common)
target_link_options(tusker_shared PRIVATE -Wl,--gc-sections)

add_library(tusker_static STATIC $<TARGET_OBJECTS:tk_engine_objects> $<TARGET_OBJECTS:tk_plan>
            $<TARGET_OBJECTS:tk_tflite> $<TARGET_OBJECTS:tk_graph> $<TARGET_OBJECTS:tk_base>
            "$<FILTER:$<TARGET_OBJECTS:tk_common>,INCLUDE,/(prepare|tensor|crc)\\.c\\.o$>")
target_link_libraries(tusker_static INTERFACE m)

set_target_properties(tusker_shared tusker_static PROPERTIES OUTPUT_NAME tusker
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(SKBUILD) # a Python wheel holds the one file, without links
  install(TARGETS tusker_shared DESTINATION tusker COMPONENT python)
  return()
endif()

set_target_properties(tusker_shared PROPERTIES EXPORT_NAME tusker VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tusker)
install(TARGETS tusker_shared tusker_static EXPORT tusker COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tusker TYPE INCLUDE COMPONENT library)
install(EXPORT tusker NAMESPACE tusker:: FILE tuskerConfig.cmake DESTINATION ${package_dir} COMPONENT library)
write_basic_package_version_file(tuskerConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tuskerConfigVersion.cmake DESTINATION ${package_dir} COMPONENT library)

# Relative paths stay right under `cmake --install --prefix`.
file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tusker.pc.in tusker.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tusker.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)
