find_package(OpenMP REQUIRED COMPONENTS C)
tusker_part(quantize tk_engine tk_graph OpenMP::OpenMP_C)
target_compile_options(tk_quantize PRIVATE $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
