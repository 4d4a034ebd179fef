/** The output formats that are pictures: the flame graph and the call graph. */
#pragma once

#include "cli/output.h"

MUST_USE struct error *picture_write_flame_graph(const struct output_request *request, FILE *out);
MUST_USE struct error *picture_write_dot(const struct output_request *request, FILE *out);
MUST_USE struct error *picture_write_graph_svg(const struct output_request *request, FILE *out);
