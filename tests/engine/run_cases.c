/* run_cases FOLDER...: runs FOLDER/model.tflite on the inputs in FOLDER/in.bin, and writes the outputs of all
 * to standard output. It needs only libtusker, so that it can be built for other processors. */
#include <tusker/tusker.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int run_case(const char *folder, size_t misalignment)
{
    char path[4096];
    tk_error error;
    snprintf(path, sizeof path, "%s/model.tflite", folder);
    tk_model *model = tk_model_open(path, &error);
    if (!model) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    const tk_description *d = tk_model_describe(model);
    snprintf(path, sizeof path, "%s/in.bin", folder);
    FILE *inputs = fopen(path, "rb");
    char *input = malloc(d->input_bytes), *output = malloc(d->output_bytes);
    char *workspace = malloc(d->workspace_bytes + misalignment);
    if (!inputs || !input || !output || !workspace)
        abort();
    memset(workspace, 0x5a, d->workspace_bytes + misalignment);
    while (fread(input, d->input_bytes, 1, inputs)) {
        tk_model_run(model, input, output, workspace + misalignment);
        fwrite(output, d->output_bytes, 1, stdout);
    }
    fprintf(stderr, "%s\n", d->kernels);
    fclose(inputs);
    free(input);
    free(output);
    free(workspace);
    tk_model_close(model);
    return 0;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (run_case(argv[i], (size_t)i % 64))
            return 1;
    return 0;
}
