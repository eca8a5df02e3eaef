# find_package(gpumem) gives the target gpumem::gpumem, for gpumem.h.
if(NOT TARGET gpumem::gpumem)
  get_filename_component(_gpumem_include "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(gpumem::gpumem INTERFACE IMPORTED)
  set_target_properties(gpumem::gpumem PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_gpumem_include}"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
  unset(_gpumem_include)
endif()
