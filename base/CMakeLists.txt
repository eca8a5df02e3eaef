add_library(gm_base STATIC error.c intern.c map.c memory.c progress.c replace.c secrets.c text.c units.c)
