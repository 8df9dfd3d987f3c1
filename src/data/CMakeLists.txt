pkg_check_modules(IMAGE_FORMATS REQUIRED IMPORTED_TARGET GLOBAL libpng libjpeg libtiff-4 libexif)
find_package(OpenMP REQUIRED COMPONENTS C)
tusker_part(data tk_base tk_common tk_table PkgConfig::IMAGE_FORMATS OpenMP::OpenMP_C)
# Lets the per-pixel loops be vectorised; neither changes a result.
target_compile_options(tk_data PRIVATE -fno-math-errno -fno-trapping-math $<$<CONFIG:Release>:-O3>)
