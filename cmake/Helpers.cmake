# tusker_part(NAME [LIBRARY...]): every .c file of this folder as the static library tk_NAME.
function(tusker_part name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(tk_${name} STATIC ${sources})
  target_link_libraries(tk_${name} PUBLIC ${ARGN})
endfunction()

# tusker_embed(TARGET SYMBOL FILE...): defines `const tk_embedded SYMBOL[]`; see base/embedded.h.
function(tusker_embed target symbol)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DOUTPUT=${output} "-DFILES=${ARGN}"
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# tusker_command_test(NAME COMMAND...): a test that finds the build through TUSKER_BUILD, TUSKER_SOURCE and
# TUSKER_SHARED in its environment. Exit status 77 means skipped.
function(tusker_command_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT
    "TUSKER_BUILD=${PROJECT_BINARY_DIR};TUSKER_SOURCE=${PROJECT_SOURCE_DIR};TUSKER_SHARED=${TUSKER_SHARED}")
endfunction()

# tusker_test(NAME [LIBRARY...]): the cmocka program test_NAME.c. These also run under the sanitizers.
function(tusker_test name)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE tk_testing ${ARGN})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  tusker_command_test(${name} test_${name})
  set_tests_properties(${name} PROPERTIES LABELS unit)
endfunction()

# tusker_python_test(NAME): the pytest file test_NAME.py, for peers and browsers.
function(tusker_python_test name)
  tusker_command_test(${name} ${TUSKER_PYTHON} -m pytest -q -rs -p no:cacheprovider
                      ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(${name} PROPERTIES LABELS python)
endfunction()

# tusker_fuzzer(NAME [LIBRARY...]): the libFuzzer target fuzz_NAME.c. Other builds replay tests/corpus/NAME.
function(tusker_fuzzer name)
  add_executable(fuzz_${name} fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_compile_options(fuzz_${name} PRIVATE -Wno-missing-prototypes)
  if(TUSKER_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    return()
  endif()
  target_link_libraries(fuzz_${name} PRIVATE tk_replay)
  file(GLOB corpus CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/corpus/${name}/*)
  tusker_command_test(corpus_${name} fuzz_${name} ${corpus})
  set_tests_properties(corpus_${name} PROPERTIES LABELS unit)
endfunction()

# tusker_vectorise(TARGET): for code that loops over pixels.
function(tusker_vectorise target)
  # These let the per-pixel loops be vectorised and change no result. Under the sanitizers Clang cannot, and says so.
  target_compile_options(${target} PRIVATE -fno-math-errno -fno-trapping-math $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
  if(NOT TUSKER_SANITIZE AND NOT TUSKER_FUZZ)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O3>)
  endif()
endfunction()
