#include "base/text.h"
#include "cli/manual.h"

static void print_choices(const struct cli_option *option, FILE *out)
{
    for (const char *letter = option->choices; *letter; letter++)
        fputc(*letter == '|' ? ' ' : *letter, out);
}

/** Text for the inside of single quotes, with a backslash before each of `special`. */
static void print_quoted(const char *text, const char *special, FILE *out)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text == '\n' ? ' ' : *text);
    }
}

static bool takes_path(const struct cli_option *option)
{
    return option->value && (strstr(option->value, "FILE") || strstr(option->value, "DIR") ||
                             strstr(option->value, "PATH") || strstr(option->value, "OUT"));
}

static void print_bash_command(const struct command *command, FILE *out)
{
    CLEANUP(vec_deinit) option_vec options = {0};
    command_options(command, &options);
    fprintf(out, "    %s)\n        [[ $word == -* ]] && words='--help", command->name);
    VEC_EACH (option, &options)
        fprintf(out, " --%s", option->name);
    fputs("'\n", out);
    VEC_EACH (option, &options) {
        if (!option->choices)
            continue;
        fprintf(out, "        [[ $previous == --%s", option->name);
        if (option->letter)
            fprintf(out, " || $previous == -%c", option->letter);
        fputs(" ]] && words='", out);
        print_choices(option, out);
        fputs("'\n", out);
    }
    fputs("        ;;\n", out);
}

void completion_print_bash(FILE *out)
{
    fputs("_sonde() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
          "    COMPREPLY=()\n"
          "    if [[ $previous == -- ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
          "        return\n"
          "    fi\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && return\n"
          "    case ${COMP_WORDS[1]} in\n",
          out);
    EACH_LISTED_COMMAND (command)
        print_bash_command(command, out);
    fputs("    esac\n    ((COMP_CWORD == 1)) && words='--help --version", out);
    EACH_LISTED_COMMAND (command)
        fprintf(out, " %s", command->name);
    fputs("'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
          "complete -o default -F _sonde sonde\n",
          out);
}

static void print_zsh_option(const struct cli_option *option, FILE *out)
{
    const char *attach = !option->value ? "" : option->value_optional ? "=-" : "=";
    if (option->letter)
        fprintf(out, "        '*'{-%c,--%s%s}'[", option->letter, option->name, attach);
    else
        fprintf(out, "        '*--%s%s[", option->name, attach);
    print_quoted(option->help, "[]:\\", out);
    fputc(']', out);
    if (option->value) {
        fputs(option->value_optional ? "::" : ":", out);
        print_quoted(option->value, ":", out);
        fputs(option->choices ? ":(" : takes_path(option) ? ":_files" : ": ", out);
    }
    if (option->choices) {
        print_choices(option, out);
        fputc(')', out);
    }
    fputs("' \\\n", out);
}

void completion_print_zsh(FILE *out)
{
    fputs("#compdef sonde\n\nif ((CURRENT == 2)); then\n    local -a subcommands=(\n", out);
    EACH_LISTED_COMMAND (command) {
        fprintf(out, "        '%s:", command->name);
        print_quoted(command->summary, "", out);
        fputs("'\n", out);
    }
    fputs("    )\n    _describe command subcommands\n    return\nfi\n"
          "shift words\n((CURRENT--))\ncase $words[1] in\n",
          out);
    EACH_LISTED_COMMAND (command) {
        CLEANUP(vec_deinit) option_vec options = {0};
        command_options(command, &options);
        fprintf(out, "%s)\n    _arguments -S \\\n", command->name);
        VEC_EACH (option, &options)
            print_zsh_option(option, out);
        fputs("        '*:file:_files'\n    ;;\n", out);
    }
    fputs("esac\n", out);
}

static void print_fish_option(const struct command *command, const struct cli_option *option,
                              FILE *out)
{
    fprintf(out, "complete -c sonde -n '__fish_seen_subcommand_from %s' -l %s", command->name,
            option->name);
    if (option->letter)
        fprintf(out, " -s %c", option->letter);
    if (option->value && !option->value_optional)
        fputs(takes_path(option) ? " -r" : " -x", out);
    if (option->choices) {
        fputs(" -a '", out);
        print_choices(option, out);
        fputc('\'', out);
    }
    fputs(" -d '", out);
    print_quoted(option->help, "\\", out);
    fputs("'\n", out);
}

void completion_print_fish(FILE *out)
{
    EACH_LISTED_COMMAND (command) {
        fprintf(out, "complete -c sonde -n __fish_use_subcommand -f -a %s -d '", command->name);
        print_quoted(command->summary, "\\", out);
        fputs("'\n", out);
        CLEANUP(vec_deinit) option_vec options = {0};
        command_options(command, &options);
        VEC_EACH (option, &options)
            print_fish_option(command, option, out);
    }
}
