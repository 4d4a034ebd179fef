#include "report/annotate.h"
#include "report/json_values.h"
#include "report/source_file.h"

static json_t *callees_json(const struct analysis *analysis, const struct annotated_line *line)
{
    json_t *list = json_array();
    VEC_EACH (callee, &line->callees) {
        json_t *object = json_object();
        json_object_set_new(object, "name", json_text(analysis_name(analysis, callee->function)));
        json_object_set_new(object, "total", json_count(callee->cost));
        json_object_set_new(object, "inlined", json_boolean(callee->inlined));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *costed_line(const struct analysis *analysis, const char *file, uint32_t line,
                           struct cost cost)
{
    json_t *object = json_object();
    json_object_set_new(object, "file", json_text(file));
    json_object_set_new(object, "line", json_count_or_null(line));
    json_add_cost(object, analysis, cost);
    return object;
}

static json_t *lines_json(const struct analysis *analysis, const struct annotate_request *request)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(annotated_lines_deinit) annotated_lines lines = {0};
    CLEANUP(source_file_deinit) struct source_file source = {.profile = profile};
    annotate_lines(analysis, request->function, &lines);
    json_t *list = json_array();
    VEC_EACH (line, &lines) {
        if (line->file != source.name)
            source_file_load(&source, profile, line->file, request->source_dirs);
        json_t *object =
            costed_line(analysis, profile_text(profile, line->file), line->line, line->cost);
        json_object_set_new(object, "source", json_text(source_file_line(&source, line->line)));
        bool in_doubt = source.state == SOURCE_MISSING || source.state == SOURCE_NEWER;
        json_object_set_new(object, "source_changed",
                            in_doubt ? json_null() : json_boolean(source.state == SOURCE_CHANGED));
        json_object_set_new(object, "callees", callees_json(analysis, line));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *instructions_json(const struct analysis *analysis, const struct listing *listing)
{
    json_t *list = json_array();
    VEC_EACH (instruction, &listing->instructions) {
        json_t *object =
            costed_line(analysis, instruction->file, instruction->line, instruction->cost);
        json_object_set_new(object, "address", json_count(instruction->address));
        json_object_set_new(object, "text", json_text(instruction->text));
        json_object_set_new(object, "symbol", json_text(instruction->host));
        json_object_set_new(object, "inlined", json_text(instruction->inlined));
        json_array_append_new(list, object);
    }
    return list;
}

json_t *annotate_json(const struct analysis *analysis, const struct annotate_request *request)
{
    struct cost_row row = cost_row_of_function(analysis, request->function);
    json_t *object = json_row(analysis, &row);
    json_object_set_new(object, "lines", lines_json(analysis, request));
    if (request->listing)
        json_object_set_new(object, "instructions", instructions_json(analysis, request->listing));
    return object;
}
