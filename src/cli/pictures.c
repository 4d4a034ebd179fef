#include "cli/pictures.h"

#include "report/dot.h"
#include "report/flame_svg.h"

static struct analysis *analyse(const struct output_request *request)
{
    struct analysis *analysis =
        analysis_create(request->profile, &request->options.metric, request->full_names);
    analysis->unfiltered_total = request->unfiltered_total;
    return analysis;
}

struct error *picture_write_flame_graph(const struct output_request *request, FILE *out)
{
    if (request->comparison) {
        flame_svg_write_diff(request->comparison, out);
        return NULL;
    }
    CLEANUP(analysis_destroy_p) struct analysis *analysis = analyse(request);
    TRY(analysis_expect_samples(analysis));
    flame_svg_write(analysis, out);
    return NULL;
}

typedef struct error *graph_writer(const struct analysis *, const struct graph_options *, FILE *);

static struct error *write_graph(const struct output_request *request, graph_writer *write,
                                 FILE *out)
{
    const struct graph_options defaults = DEFAULT_GRAPH_OPTIONS;
    CLEANUP(analysis_destroy_p) struct analysis *analysis = analyse(request);
    TRY(analysis_expect_samples(analysis));
    return write(analysis, request->graph ?: &defaults, out);
}

struct error *picture_write_dot(const struct output_request *request, FILE *out)
{
    return write_graph(request, dot_write, out);
}

struct error *picture_write_graph_svg(const struct output_request *request, FILE *out)
{
    return write_graph(request, graph_svg_write, out);
}
