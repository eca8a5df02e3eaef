add_executable(repeat_run ../bench/repeat_run.c)
set_target_properties(repeat_run PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")
target_link_libraries(repeat_run PRIVATE gm_schemas)
