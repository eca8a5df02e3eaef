find_package(Threads REQUIRED)

add_subdirectory(gauges)
add_subdirectory(include)
add_subdirectory(probe)
add_subdirectory(driver)
add_subdirectory(collector)

# A copy of the package lies beside the probe, for jobs whose Python has no gpumem installed.
file(GLOB package CONFIGURE_DEPENDS python/gpumem/*.py python/gpumem/py.typed)
foreach(file IN LISTS package)
  get_filename_component(name "${file}" NAME)
  configure_file("${file}" "${PROJECT_BINARY_DIR}/lib/gpumem/python/gpumem/${name}" COPYONLY)
endforeach()
install(FILES ${package} DESTINATION "${GPUMEM_LIB_DIR}/python/gpumem")
