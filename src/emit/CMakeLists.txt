tusker_part(emit tk_plan)
file(GLOB kernels CONFIGURE_DEPENDS ../kernels/*.h)
tusker_embed(tk_emit tk_kernel_files ${kernels})
