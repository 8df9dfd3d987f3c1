# Each kernel set is built for its own instructions; routine.c asks the processor before it calls one.
set(sources model.c picture.c routine.c short_runs.c tiling.c simd/floats_128.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  list(APPEND sources simd/avx2.c simd/avx512_vnni.c simd/floats_avx2.c simd/floats_avx512.c)
  set_source_files_properties(simd/avx2.c simd/floats_avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(simd/avx512_vnni.c simd/floats_avx512.c PROPERTIES COMPILE_OPTIONS
                              "-mavx512bw;-mavx512vl;-mavx512vnni")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  list(APPEND sources simd/neon.c simd/neon_dot.c)
  set_source_files_properties(simd/neon_dot.c PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod)
endif()

add_library(tk_engine_objects OBJECT ${sources})
target_compile_options(tk_engine_objects PRIVATE -ffunction-sections)
if(TUSKER_SANITIZE OR TUSKER_FUZZ)
  target_compile_definitions(tk_engine_objects PRIVATE TK_SANITIZED)
endif()

add_library(tk_engine STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:tk_engine_objects> watch.c)
target_link_libraries(tk_engine PUBLIC tk_plan tk_tflite tk_common)

if(TUSKER_TOOL)
  add_library(tk_runner STATIC runner.c)
  target_link_libraries(tk_runner PUBLIC tk_engine tk_load)
endif()

if(TUSKER_LIBRARY)
  add_subdirectory(package)
endif()
