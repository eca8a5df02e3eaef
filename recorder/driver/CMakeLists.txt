# Preloaded by --driver alone, after the probe, through which it reports.
add_library(gpumem-driver MODULE
  caller.c contexts.c dlsym.c hooks.c lookup.c memory.c pools.c python.c real.c report.c)
set_target_properties(gpumem-driver PROPERTIES
  C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpumem")
target_compile_options(gpumem-driver PRIVATE -fno-sanitize=all)
target_link_options(gpumem-driver PRIVATE -fno-sanitize=all
  "LINKER:-z,nodelete,-z,defs,-z,now,-Bsymbolic")
target_link_libraries(gpumem-driver PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS gpumem-driver LIBRARY DESTINATION "${GPUMEM_LIB_DIR}")
