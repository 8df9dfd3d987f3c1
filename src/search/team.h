/* The processes of a search: those that mpirun started, or just this one. All of them run trials. The leader
 * also answers everyone's requests, on a thread of its own, so no core waits on a master. */
#pragma once

#include "base/error.h"

typedef struct tk_team tk_team;

/* Called on the leader, for one request at a time. */
typedef int tk_team_answer(void *context, int request, const char *data, size_t size);

/* Once in a process. */
tk_team *tk_team_join(tk_error *error);

/* 0 for the leader. */
int tk_team_rank(const tk_team *team);

/* This process's part of its machine's cores. */
int tk_team_cores(const tk_team *team);

/* Every process calls this. True if all are ready; the leader then starts to answer. */
bool tk_team_start(tk_team *team, bool ready, tk_team_answer *answer, void *context);

/* `request` is from 1 to 32767. */
int tk_team_ask(tk_team *team, int request, const char *data, size_t size);

/* On the leader, waits until the others have left. */
void tk_team_leave(tk_team *team);
