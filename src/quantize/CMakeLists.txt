find_package(OpenMP REQUIRED COMPONENTS C)
tusker_part(quantize tk_engine tk_model OpenMP::OpenMP_C)
