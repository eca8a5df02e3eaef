# The man pages and completions are made from --help, so the programs must run here.
find_package(Python 3.9 COMPONENTS Interpreter)
if(NOT Python_FOUND OR CMAKE_CROSSCOMPILING OR GPUMEM_SANITIZE)
  message(STATUS "No man pages or completions: they need Python 3.9 and a plain, native build")
  return()
endif()

set(share "${PROJECT_BINARY_DIR}/share")
file(GLOB sources CONFIGURE_DEPENDS *.py *.man *.in)
string(TIMESTAMP today "%Y-%m-%d" UTC)
add_custom_command(
  OUTPUT "${share}/man/man1/gpumem-record.1"
  COMMAND Python::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/write.py" "${share}" "${today}"
          "$<TARGET_FILE:gpumem-record>" "$<TARGET_FILE:gpumem-analyze>"
  DEPENDS ${sources} gpumem-record gpumem-analyze
  COMMENT "Writing the man pages and completions"
  VERBATIM)
add_custom_target(manuals ALL DEPENDS "${share}/man/man1/gpumem-record.1")
install(DIRECTORY "${share}/man" "${share}/bash-completion" "${share}/zsh" "${share}/fish"
        DESTINATION "${GPUMEM_SHARE_DIR}" OPTIONAL)
