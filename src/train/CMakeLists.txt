find_package(OpenMP REQUIRED COMPONENTS C)

find_package(ZLIB REQUIRED)

tusker_part(train tk_scenes tk_safetensors tk_eval tk_runner tk_quantize tk_graph tk_profile tk_report ZLIB::ZLIB OpenMP::OpenMP_C)
set_source_files_properties(optimiser.c learner.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math")

file(GLOB architectures CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/arch/*.arch)
tusker_embed(tk_train tk_architectures ${architectures})

# The CPU back end, once for each instruction set.
file(GLOB kernels CONFIGURE_DEPENDS cpu/*.c)
if(TUSKER_SANITIZE OR TUSKER_FUZZ)
  add_compile_definitions(TK_KEEP_LOOPS)
else()
  set_source_files_properties(cpu/depthwise.c PROPERTIES COMPILE_OPTIONS -O3) # unrolls the loops over the taps
endif()
function(train_backend isa)
  add_library(tk_train_${isa} OBJECT ${kernels})
  target_compile_definitions(tk_train_${isa} PRIVATE TK_ISA=${isa})
  target_compile_options(tk_train_${isa} PRIVATE -ffp-contract=fast -fno-math-errno ${ARGN})
  target_link_libraries(tk_train_${isa} PRIVATE OpenMP::OpenMP_C)
  target_sources(tk_train PRIVATE $<TARGET_OBJECTS:tk_train_${isa}>)
endfunction()
train_backend(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  train_backend(avx2 -mavx2 -mfma)
  train_backend(avx512 -mavx512f -mavx512dq -mavx512vl -mfma -mprfchw)
endif()
