#include "cli/manual.h"

#include <stdio.h>

static void for_each_option(const struct poptOption *options, void (*visit)(const struct poptOption *))
{
    for (const struct poptOption *option = options; option->longName || option->arg; option++)
        if ((option->argInfo & POPT_ARG_MASK) == POPT_ARG_INCLUDE_TABLE)
            for_each_option(option->arg, visit);
        else if (option->longName && !(option->argInfo & POPT_ARGFLAG_DOC_HIDDEN))
            visit(option);
}

static void print_roff(const char *before, const char *text, const char *after)
{
    printf("%s\\&", before);
    for (const char *c = text; *c; c++)
        printf(*c == '-' ? "\\-" : *c == '\\' ? "\\e" : *c == '\n' ? "\n\\&" : "%c", *c);
    fputs(after, stdout);
}

static void print_option_entry(const struct poptOption *option)
{
    puts(".TP");
    if (option->shortName)
        printf("\\fB\\-%c\\fR, ", option->shortName);
    print_roff("\\fB\\-\\-", option->longName, "\\fR");
    print_roff(" \\fI", option->argDescrip ? option->argDescrip : "", "\\fR\n");
    print_roff("", option->descrip ? option->descrip : "", "\n");
}

void tk_print_manual(const tk_command *const *commands)
{
    puts(".TH TUSKER 1 \"\" \"Tusker " TUSKER_VERSION "\"\n.SH NAME\n"
         "tusker \\- train tiny networks on thermal pictures and compile them for microcontrollers\n"
         ".SH SYNOPSIS\n.B tusker\n.I COMMAND\n[\\fIOPTION\\fR...]\n.SH COMMANDS");
    for (; *commands; commands++) {
        printf(".SS tusker %s ", (*commands)->name);
        print_roff("", (*commands)->arguments, "\n");
        print_roff("", (*commands)->summary, ". For example:\n");
        print_roff(".PP\n.EX\n", (*commands)->example, "\n.EE\n");
        for_each_option((*commands)->options, print_option_entry);
    }
    puts(".SH EXIT STATUS\n0 when done, 1 for bad input or a failure, 2 for bad usage.\n"
         ".SH SEE ALSO\n.BR tusker\\-station (1),\nand the pages in /usr/share/doc/tusker.");
}

static void print_option_word(const struct poptOption *option)
{
    printf(" --%s", option->longName);
}

void tk_print_completion(const tk_command *const *commands)
{
    printf("_tusker() {\n    local words word=${COMP_WORDS[COMP_CWORD]}\n    if ((COMP_CWORD == 1)); then\n"
           "        words='--help --version");
    for (const tk_command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("'\n    elif [[ $word == -* ]]; then\n        case ${COMP_WORDS[1]} in");
    for (; *commands; commands++) {
        printf("        %s) words='--help", (*commands)->name);
        for_each_option((*commands)->options, print_option_word);
        puts("' ;;");
    }
    puts("        esac\n    fi\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
         "complete -o default -F _tusker tusker");
}
