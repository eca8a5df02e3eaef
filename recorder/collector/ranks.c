#include "recorder/collector/ranks.h"

#include "recorder/gauges/gauges.h"
#include "recorder/wire.h"

#include <stdio.h>
#include <unistd.h>

#define GROUP_RANK "process_group_rank"

enum {
    MOST_GENERATIONS = 16
};

static const char *const variables[] = {GM_RANK_VARIABLES};

static int64_t number_in(const char *text)
{
    if (!text || !*text)
        return GM_UNKNOWN;
    char *end;
    long long number = strtoll(text, &end, 10);
    return *end || number < 0 || number > INT32_MAX ? GM_UNKNOWN : number;
}

/* Not one that was inherited by a fork. Process 0 stands for the recorder and its variables. */
static int64_t own_number(const struct gm_run *run, uint32_t process, const char *name)
{
    if (!process)
        return number_in(getenv(name));
    for (size_t i = run->facts.count; i-- > 0;) {
        const struct gm_fact *fact = &run->facts.at[i];
        if (fact->process == process && strcmp(gm_run_text(run, fact->name), name) == 0)
            return number_in(gm_run_text(run, fact->value));
    }
    return GM_UNKNOWN;
}

static uint32_t earlier_process(const struct gm_run *run, uint32_t before, int64_t pid)
{
    uint32_t id = before - 1;
    while (id && run->processes.at[id].pid != pid)
        id--;
    return id;
}

void gm_ranks_add_process(struct gm_run *run, uint32_t process)
{
    uint32_t starter = run->processes.at[process].parent;
    int64_t pid = run->processes.at[process].pid;
    for (int i = 0; i < MOST_GENERATIONS && !starter && pid > 1 && pid != getpid(); i++) {
        pid = gm_read_parent_pid(pid);
        starter = earlier_process(run, process, pid);
    }
    if (!starter)
        return;
    char text[32];
    snprintf(text, sizeof(text), "%lld", (long long)run->processes.at[starter].pid);
    gm_run_add_fact(run, process, "started_by", text);
}

bool gm_ranks_depend_on(const char *fact)
{
    for (size_t i = 0; i < GM_COUNT(variables); i++)
        if (strcmp(fact, variables[i]) == 0)
            return true;
    return strcmp(fact, GROUP_RANK) == 0;
}

static int64_t first_variable(const struct gm_run *run, uint32_t process)
{
    int64_t rank = GM_UNKNOWN;
    for (size_t i = 0; i < GM_COUNT(variables) && rank == GM_UNKNOWN; i++)
        rank = own_number(run, process, variables[i]);
    return rank;
}

static bool is_new(const struct gm_run *run, uint32_t process, uint32_t starter, const char *name)
{
    int64_t value = own_number(run, process, name);
    return value != GM_UNKNOWN && value != own_number(run, starter, name);
}

/* The rank that was meant for this very process, or GM_UNKNOWN. */
static int64_t given_rank(const struct gm_run *run, uint32_t process, uint32_t starter)
{
    int64_t rank = own_number(run, process, GROUP_RANK);
    for (size_t i = 0; i < GM_COUNT(variables) && rank == GM_UNKNOWN; i++)
        if (is_new(run, process, starter, variables[i]))
            rank = own_number(run, process, variables[i]);
    /* A launcher's first rank may have the very number that the launcher had inherited. */
    if (rank == GM_UNKNOWN && is_new(run, process, starter, "LOCAL_RANK"))
        rank = first_variable(run, process);
    return rank;
}

static bool is_launcher(const struct gm_run *run, uint32_t process)
{
    return own_number(run, process, "launcher") == 1 &&
           own_number(run, process, GROUP_RANK) == GM_UNKNOWN;
}

void gm_ranks_settle(struct gm_run *run, uint32_t process)
{
    struct gm_process *processes = run->processes.at;
    uint32_t starter = earlier_process(run, process, own_number(run, process, "started_by"));
    int64_t rank = given_rank(run, process, starter);
    if (rank == GM_UNKNOWN) {
        rank = starter ? processes[starter].rank : first_variable(run, process);
    } else if (starter && own_number(run, starter, GROUP_RANK) == GM_UNKNOWN) {
        if (!is_launcher(run, starter))
            gm_run_add_fact(run, starter, "launcher", "1");
        processes[starter].rank = GM_UNKNOWN;
    }
    processes[process].rank = is_launcher(run, process) ? GM_UNKNOWN : rank;
}

int64_t gm_own_rank(void)
{
    return first_variable(NULL, 0);
}
