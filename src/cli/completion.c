#include <ctype.h>

#include "base/text.h"
#include "cli/manual.h"
#include "cli/output.h"
#include "format/span.h"

#define HELP_SUMMARY "Show how to use a command"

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

/** The values to offer, each after a space, for the caller to free. */
static char *offered_values(const struct cli_option *option)
{
    struct buffer words = {0};
    const char *list = option->choices ?: option->suggestions ?: option->value ?: "";
    if (text_equal(list, "FORMAT"))
        output_list_formats(option->format_traits, &words);
    for (struct span rest = span_of(list); rest.length;) {
        struct span word = span_take_field(&rest, '|');
        // In a name such as BYTES|all, only what is in lower case is meant literally.
        if (list != option->value || islower((unsigned char)*word.text))
            buffer_printf(&words, " %.*s", (int)word.length, word.text);
    }
    return buffer_release(&words);
}

static void offered_options(const struct command *command, option_vec *options)
{
    command_options(command, options);
    VEC_PUSH(options, {"help", 'h', NULL, HELP_SUMMARY});
}

static void print_command_names(bool only_wrappers, FILE *out)
{
    EACH_LISTED_COMMAND (command)
        if (command->wraps_command || !only_wrappers)
            fprintf(out, " %s", command->name);
}

static void print_bash_option(const struct cli_option *option, FILE *out)
{
    fprintf(out, "        --%s=", option->name);
    if (!option->value_optional)
        fprintf(out, " | --%s", option->name);
    if (!option->value_optional && option->letter)
        fprintf(out, " | -%c", option->letter);
    CLEANUP(free_p) char *values = offered_values(option);
    fprintf(out, ") words='%s'%s ;;\n", values, takes_path(option) ? "" : "; compopt +o default");
}

static void print_bash_command(const struct command *command, FILE *out)
{
    CLEANUP(vec_deinit) option_vec options = {0};
    offered_options(command, &options);
    fprintf(out, "    %s)\n        case $previous in\n", command->name);
    VEC_EACH (option, &options)
        if (option->value)
            print_bash_option(option, out);
    fputs("        *) [[ $word == -* ]] && words='", out);
    VEC_EACH (option, &options)
        fprintf(out, " --%s", option->name);
    fputs("' ;;\n        esac\n        ;;\n", out);
}

void completion_print_bash(FILE *out)
{
    fputs("_sonde() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
          "    local commands='",
          out);
    print_command_names(false, out);
    fputs("' wrappers='", out);
    print_command_names(true, out);
    fputs(" '\n"
          "    COMPREPLY=()\n"
          "    if [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]]; then\n"
          "        [[ $previous == -- && $word != */* && $wrappers == *\" ${COMP_WORDS[1]} \"* ]] "
          "&&\n"
          "            mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
          "        return\n"
          "    fi\n"
          "    # Bash makes three words of --name=value.\n"
          "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}=\n"
          "    [[ $word == = ]] && previous+== word=\n"
          "    case ${COMP_WORDS[1]} in\n"
          "    help) ((COMP_CWORD == 2)) && words=$commands ;;\n",
          out);
    EACH_LISTED_COMMAND (command)
        print_bash_command(command, out);
    fputs("    esac\n"
          "    ((COMP_CWORD == 1)) && words=\"--help --version help$commands\"\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
          "    [[ ${COMPREPLY[*]} != *: ]] || compopt -o nospace\n"
          "}\n"
          "complete -o default -F _sonde sonde\n",
          out);
}

static void print_zsh_option(const struct cli_option *option, FILE *out)
{
    const char *attach = !option->value ? "" : option->value_optional ? "=-" : "=";
    if (option->letter)
        fprintf(out, "        '*'{-%c%s,--%s%s}'[", option->letter, option->value ? "+" : "",
                option->name, attach);
    else
        fprintf(out, "        '*--%s%s[", option->name, attach);
    print_quoted(option->help, "[]:\\", out);
    fputc(']', out);
    if (option->value) {
        CLEANUP(free_p) char *values = offered_values(option);
        fputs(option->value_optional ? "::" : ":", out);
        print_quoted(option->value, ":", out);
        fputs(*values ? ": _sonde_values" : takes_path(option) ? ":_files" : ": ", out);
        print_quoted(values, ":", out);
    }
    fputs("' \\\n", out);
}

void completion_print_zsh(FILE *out)
{
    fputs("#compdef sonde\n\n"
          "# No space follows a value that ends in a colon.\n"
          "_sonde_values() {\n"
          "    compadd -- ${@:#*:}\n    compadd -S '' -- ${(M)@:#*:}\n    "
          "((compstate[nmatches]))\n}\n\n"
          "if ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then\n"
          "    local -a subcommands=(\n",
          out);
    EACH_LISTED_COMMAND (command) {
        fprintf(out, "        '%s:", command->name);
        print_quoted(command->summary, "", out);
        fputs("'\n", out);
    }
    fputs("    )\n"
          "    ((CURRENT == 2)) && subcommands+=('help:" HELP_SUMMARY "')\n"
          "    [[ $PREFIX == -* ]] && subcommands=(--help --version)\n"
          "    _describe command subcommands\n    return\nfi\n"
          "shift words\n((CURRENT--))\n"
          "local dashes=$words[(i)--] wrappers='",
          out);
    print_command_names(true, out);
    fputs(" '\nif ((dashes < CURRENT)) && [[ $wrappers == *\" $words[1] \"* ]]; then\n"
          "    shift $dashes words\n    ((CURRENT -= dashes))\n    _normal\n    return\nfi\n"
          "case $words[1] in\n",
          out);
    EACH_LISTED_COMMAND (command) {
        CLEANUP(vec_deinit) option_vec options = {0};
        offered_options(command, &options);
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
    fprintf(out, "complete -c sonde -n '__sonde_at %s' -l %s", command->name, option->name);
    if (option->letter)
        fprintf(out, " -s %c", option->letter);
    if (option->value && !option->value_optional)
        fputs(" -r", out);
    if (option->value && !takes_path(option)) {
        CLEANUP(free_p) char *values = offered_values(option);
        fprintf(out, " -f -a '%s'", values);
    }
    fputs(" -d '", out);
    print_quoted(option->help, "\\", out);
    fputs("'\n", out);
}

void completion_print_fish(FILE *out)
{
    fputs("function __sonde_at\n"
          "    set -l words (commandline -opc)\n"
          "    test \"$words[2]\" = \"$argv\"; and not contains -- -- $words\n"
          "end\n"
          "function __sonde_wraps\n"
          "    set -l words (commandline -opc)\n"
          "    contains -- -- $words; and contains -- \"$words[2]\"",
          out);
    print_command_names(true, out);
    fputs("\nend\n"
          "function __sonde_complete_wrapped\n"
          "    set -l words (commandline -opc)\n"
          "    set -e words[1..(contains -i -- -- $words)]\n"
          "    set words (string escape -- $words) (commandline -ct)\n"
          "    complete -C \"$words\"\n"
          "end\n"
          "complete -c sonde -n __sonde_wraps -f -a '(__sonde_complete_wrapped)'\n"
          "complete -c sonde -n __sonde_at -l help -l version\n"
          "complete -c sonde -n __sonde_at -f -a help -d '" HELP_SUMMARY "'\n",
          out);
    EACH_LISTED_COMMAND (command) {
        fprintf(out, "complete -c sonde -n '__sonde_at; or __sonde_at help' -f -a %s -d '",
                command->name);
        print_quoted(command->summary, "\\", out);
        fputs("'\n", out);
        CLEANUP(vec_deinit) option_vec options = {0};
        offered_options(command, &options);
        VEC_EACH (option, &options)
            print_fish_option(command, option, out);
    }
}
