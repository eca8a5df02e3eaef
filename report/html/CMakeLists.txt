pkg_check_modules(LIBXML2 REQUIRED IMPORTED_TARGET libxml-2.0)
pkg_check_modules(GRAPHVIZ REQUIRED IMPORTED_TARGET libgvc libcgraph)
pkg_get_variable(graphviz_libdir libgvc libdir)
find_library(GRAPHVIZ_DOT_LAYOUT gvplugin_dot_layout HINTS "${graphviz_libdir}/graphviz" REQUIRED)

add_library(
  gm_html STATIC
  html.c markup.c page.c widgets.c words.c
  charts/bar.c charts/calls.c charts/chart.c charts/flame.c charts/frames.c charts/graph.c
  charts/holders.c charts/plot.c charts/segments.c charts/steps.c charts/timeline.c
  charts/course.c charts/host.c charts/space_history.c
  sections/allocator.c sections/devices.c sections/environment.c sections/growth.c
  sections/logs.c sections/replay.c sections/summary.c sections/usage.c)
target_sources(gm_html PRIVATE sections/ledger.c sections/libraries.c sections/makeup.c sections/oom.c)
target_sources(gm_html PRIVATE charts/overlay.c sections/comparison.c)
target_sources(gm_html PRIVATE charts/ranks.c sections/ranks.c)
foreach(asset chart.css page.css common.js plot.js flame.js page.js)
  string(REPLACE "." "_" symbol "gm_${asset}")
  gm_embed(gm_html ${symbol} assets/${asset})
endforeach()
target_link_libraries(gm_html PUBLIC gm_analyzer gm_compare
                      PRIVATE PkgConfig::LIBXML2 PkgConfig::GRAPHVIZ "${GRAPHVIZ_DOT_LAYOUT}" m)

# The plugin lies outside the loader's path, so installed programs must be told where it is too.
get_filename_component(graphviz_plugins "${GRAPHVIZ_DOT_LAYOUT}" DIRECTORY)
target_link_options(gm_html INTERFACE "LINKER:-rpath,${graphviz_plugins}")
