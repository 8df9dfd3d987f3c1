pkg_check_modules(IMAGE_FORMATS REQUIRED IMPORTED_TARGET GLOBAL libpng libjpeg libtiff-4 libexif)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
find_package(OpenMP REQUIRED COMPONENTS C)
tusker_part(data tk_base tk_common tk_table PkgConfig::IMAGE_FORMATS PkgConfig::UTF8PROC OpenMP::OpenMP_C)
# These let the per-pixel loops be vectorised and change no result. Under the sanitizers Clang cannot, and says so.
target_compile_options(tk_data PRIVATE -fno-math-errno -fno-trapping-math $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
if(NOT TUSKER_SANITIZE AND NOT TUSKER_FUZZ)
  target_compile_options(tk_data PRIVATE $<$<CONFIG:Release>:-O3>)
endif()
