/* The processes of a search: those that mpirun started, or just this one. All of them run trials. The leader
 * also answers everyone's requests, on a thread of its own, so no core waits on a master. */
#pragma once

#include "base/error.h"

/* Called on the leader, for one request at a time. */
typedef int tk_mpi_group_answer(void *context, int request, const char *data, size_t size);

/* Once in a process. */
bool tk_mpi_group_join(tk_error *error);

/* 0 for the leader. */
int tk_mpi_group_rank(void);

/* This process's part of its machine's cores. */
int tk_mpi_group_cores(void);

/* Every process calls this. True if all are ready; the leader then starts to answer. */
bool tk_mpi_group_start(bool ready, tk_mpi_group_answer *answer, void *context);

/* `request` is from 1 to 32767. */
int tk_mpi_group_ask(int request, const char *data, size_t size);

/* On the leader, waits until the others have left. */
void tk_mpi_group_leave(void);
