# tusker_add_model(NAME MODEL TARGET [OPTION...]): the static library NAME, with NAME.h, made anew whenever the
# model changes. The options go to `tusker compile`, or to pip's tusker-compile if only that is installed.
function(tusker_add_model name model target)
  find_program(TUSKER NAMES tusker tusker-compile REQUIRED)
  set(command ${TUSKER})
  if(NOT TUSKER MATCHES "tusker-compile[^/]*$")
    list(APPEND command compile)
  endif()
  get_filename_component(model ${model} ABSOLUTE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}_generated)
  set(files ${folder}/${name}.c ${folder}/${name}_self_test.c ${folder}/${name}.h)
  add_custom_command(OUTPUT ${files} ${folder}/${name}_kernels.h ${folder}/${name}_constants.h
                     COMMAND ${command} ${model} --target ${target} --name ${name} -o ${folder} ${ARGN}
                     DEPENDS ${model} ${TUSKER} VERBATIM)
  add_library(${name} STATIC ${files})
  target_include_directories(${name} PUBLIC ${folder})
  target_compile_options(${name} PRIVATE -O2)
  target_link_libraries(${name} PUBLIC m)
endfunction()
