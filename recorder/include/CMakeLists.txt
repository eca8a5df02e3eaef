# gpumem.h, and the files by which builds find it. They use relative paths, so the prefix can move.
include(CMakePackageConfigHelpers)
set(share "${PROJECT_BINARY_DIR}/share")
configure_file(gpumem.h "${PROJECT_BINARY_DIR}/include/gpumem.h" COPYONLY)
configure_file(gpumem.pc.in "${share}/pkgconfig/gpumem.pc" @ONLY)
configure_file(gpumem-config.cmake "${share}/cmake/gpumem/gpumem-config.cmake" COPYONLY)
write_basic_package_version_file("${share}/cmake/gpumem/gpumem-config-version.cmake"
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

cmake_path(REPLACE_FILENAME GPUMEM_SHARE_DIR include OUTPUT_VARIABLE include_dir)
install(FILES gpumem.h DESTINATION "${include_dir}")
install(DIRECTORY "${share}/cmake" "${share}/pkgconfig" DESTINATION "${GPUMEM_SHARE_DIR}")
install(DIRECTORY ../../samples/pool DESTINATION "${GPUMEM_SHARE_DIR}/doc/gpumem/samples")
