pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
find_package(Iconv REQUIRED)

add_library(
  gm_logs STATIC
  advice.c
  cause.c
  clauses.c
  collect.c
  command.c
  decode.c
  figures.c
  frames.c
  markup.c
  passage.c
  pattern.c
  prefix.c
  read.c
  sighting.c
  traceback.c
  wordings.c)
target_link_libraries(gm_logs PUBLIC gm_base PRIVATE gm_schemas PkgConfig::PCRE2 Iconv::Iconv pthread)
