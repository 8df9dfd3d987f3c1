/* threads MODEL: several threads run one model at once, and each must get what a lone run gets. */
#include <tusker/tusker.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, RUNS = 3 };

typedef struct {
    const tk_model *model;
    char *input, *expected, *output, *workspace;
    int wrong;
} job;

static void *work(void *given)
{
    job *j = given;
    for (int run = 0; run < RUNS; run++) {
        tk_model_run(j->model, j->input, j->output, j->workspace);
        j->wrong += memcmp(j->output, j->expected, tk_model_describe(j->model)->output_bytes) != 0;
    }
    return NULL;
}

static job make_job(const tk_model *model, size_t number)
{
    const tk_description *d = tk_model_describe(model);
    char *memory = malloc(d->input_bytes + 2 * d->output_bytes + d->workspace_bytes);
    if (!memory)
        abort();
    char *outputs = memory + d->input_bytes;
    job j = {model, memory, outputs, outputs + d->output_bytes, outputs + 2 * d->output_bytes, 0};
    for (size_t i = 0; i < d->input_bytes; i++)
        j.input[i] = (char)(i * i * number / 97);
    tk_model_run(model, j.input, j.expected, j.workspace);
    return j;
}

int main(int argc, char **argv)
{
    tk_error error;
    tk_model *model = tk_model_open(argv[argc - 1], &error);
    if (!model) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    job jobs[THREADS];
    pthread_t threads[THREADS];
    int wrong = 0;
    for (size_t i = 0; i < THREADS; i++)
        jobs[i] = make_job(model, i);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, &jobs[i]) != 0)
            abort();
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        wrong += jobs[i].wrong;
        free(jobs[i].input);
    }
    printf("%d wrong of %d\n", wrong, THREADS * RUNS);
    tk_model_close(model);
    return wrong != 0;
}
