/** The options of the commands that can write a call graph. */
#pragma once

#include "cli/command.h"
#include "report/dot.h"

/** For a command's `groups`: {"Call graph", call_graph_options}. */
extern const struct cli_option call_graph_options[];

/** Fills in all of `options`, with the default for each option that was not given. */
MUST_USE struct error *graph_options_from_args(const struct args *args,
                                               struct graph_options *options);
