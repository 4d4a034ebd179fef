#include "profile/sonde_record.h"

#include "base/cursor.h"
#include "profile/facts.h"
#include "profile/metric.h"

enum {
    MAX_INLINE_DEPTH = 4096,
    MAX_LABELS = 256,
    MAX_STACK_DEPTH = 1 << 20
};

void record_reader_init(struct record_reader *reader, struct profile *profile)
{
    *reader = (struct record_reader){.profile = profile};
    u32_vec *with_none[] = {&reader->strings,     &reader->modules,   &reader->functions,
                            &reader->frames,      &reader->locations, &reader->stacks,
                            &reader->threads,     &reader->labels,    &reader->stack_depths,
                            &reader->label_counts};
    for (size_t i = 0; i < ARRAY_SIZE(with_none); i++)
        VEC_RESIZE(with_none[i], 1);
}

void record_reader_deinit(struct record_reader *reader)
{
    u32_vec *tables[] = {&reader->strings,      &reader->modules,     &reader->functions,
                         &reader->frames,       &reader->locations,   &reader->stacks,
                         &reader->threads,      &reader->labels,      &reader->metrics,
                         &reader->stack_depths, &reader->label_counts};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        vec_deinit(tables[i]);
}

static bool require(struct record_reader *reader, bool holds, const char *fault)
{
    if (!holds && !reader->fault)
        reader->fault = fault;
    return holds;
}

static uint64_t cell(struct record_reader *reader, const uint64_t *column, size_t count, size_t row)
{
    return require(reader, row < count, "a column is too short") ? column[row] : 0;
}

static uint32_t narrow(struct record_reader *reader, uint64_t value, uint32_t max)
{
    return require(reader, value <= max, "a number is out of range") ? (uint32_t)value : 0;
}

static uint32_t translate(struct record_reader *reader, const u32_vec *table, uint64_t row)
{
    return require(reader, row < table->count, "a row refers to one that does not exist")
               ? table->items[row]
               : 0;
}

// These read the cell of `table` at `row`, in a function that has `reader`.
#define EACH_ROW(column)                               \
    size_t row = 0;                                    \
    table &&row < table->n_##column && !reader->fault; \
    row++
#define CELL(column) cell(reader, table->column, table->n_##column, row)
#define CELL_U32(column) narrow(reader, CELL(column), UINT32_MAX)
#define CELL_ID(column, rows) translate(reader, &reader->rows, CELL(column))
#define CELL_TEXT(column) profile_text(reader->profile, CELL_ID(column, strings))

static void read_strings(struct record_reader *reader, ProtobufCBinaryData strings)
{
    struct cursor in = cursor_over(strings.data, strings.len);
    while (cursor_left(&in))
        VEC_PUSH(&reader->strings, profile_string(reader->profile, cursor_string(&in)));
    require(reader, !in.failed, "a string has no end");
}

static void read_modules(struct record_reader *reader, const Sonde__Modules *table)
{
    for (EACH_ROW(path))
        VEC_PUSH(&reader->modules,
                 profile_module(reader->profile, CELL_TEXT(path), CELL_TEXT(build_id),
                                narrow(reader, CELL(kind), MODULE_KIND_COUNT - 1)));
}

static void read_functions(struct record_reader *reader, const Sonde__Functions *table)
{
    for (EACH_ROW(name)) {
        struct function function = {.name = CELL_ID(name, strings),
                                    .linkage_name = CELL_ID(linkage_name, strings),
                                    .module = CELL_ID(module, modules),
                                    .file = CELL_ID(file, strings),
                                    .line = CELL_U32(line)};
        VEC_PUSH(&reader->functions, profile_function(reader->profile, function));
    }
}

static void read_frames(struct record_reader *reader, const Sonde__Frames *table)
{
    for (EACH_ROW(function)) {
        struct frame frame = {.function = CELL_ID(function, functions),
                              .file = CELL_ID(file, strings),
                              .line = CELL_U32(line),
                              .discriminator = CELL_U32(discriminator),
                              .inlined = CELL(inlined) != 0};
        VEC_PUSH(&reader->frames, profile_frame(reader->profile, frame));
    }
}

static void read_locations(struct record_reader *reader, const Sonde__Locations *table)
{
    struct profile *profile = reader->profile;
    for (EACH_ROW(module)) {
        struct location location = {.module = CELL_ID(module, modules), .address = CELL(address)};
        location_id id = (location_id)profile->locations.count;
        if (location.address)
            id = profile_location_at(profile, location.module, location.address);
        else
            VEC_PUSH(&profile->locations, location); // its frames, which identify it, come later
        VEC_PUSH(&reader->locations, id);
    }
}

static void read_names(struct record_reader *reader, const Sonde__Names *table)
{
    CLEANUP(vec_deinit) u32_vec frames = {0};
    uint64_t location_row = 0;
    size_t next_frame = 0;
    for (EACH_ROW(location_delta)) {
        location_row += (uint64_t)table->location_delta[row];
        location_id location = translate(reader, &reader->locations, location_row);
        if (!require(reader, CELL(frame_count) <= MAX_INLINE_DEPTH,
                     "an address has more than the limit of 4,096 inlined frames"))
            return;
        VEC_RESIZE(&frames, CELL(frame_count));
        VEC_EACH (frame, &frames)
            *frame = translate(reader, &reader->frames,
                               cell(reader, table->frames, table->n_frames, next_frame++));
        if (require(reader, location, "a name has no location"))
            profile_name_location(reader->profile, location, frames.items, frames.count);
    }
}

static void read_stacks(struct record_reader *reader, const Sonde__Stacks *table)
{
    for (EACH_ROW(location)) {
        uint64_t parent_row = reader->stacks.count - CELL(parent_distance);
        stack_id parent = translate(reader, &reader->stacks, parent_row);
        uint32_t depth = translate(reader, &reader->stack_depths, parent_row) + 1;
        location_id location = CELL_ID(location, locations);
        require(reader, location, "a stack has no location");
        require(reader, depth <= MAX_STACK_DEPTH, "a stack is deeper than the limit of 1,048,576");
        VEC_PUSH(&reader->stacks, profile_stack(reader->profile, parent, location));
        VEC_PUSH(&reader->stack_depths, depth);
    }
}

static void read_threads(struct record_reader *reader, const Sonde__Threads *table)
{
    for (EACH_ROW(pid)) {
        struct thread thread = {.pid = CELL_U32(pid),
                                .tid = CELL_U32(tid),
                                .name = CELL_ID(name, strings),
                                .process_name = CELL_ID(process_name, strings)};
        VEC_PUSH(&reader->threads, profile_thread(reader->profile, thread));
    }
}

static void read_labels(struct record_reader *reader, const Sonde__Labels *table)
{
    for (EACH_ROW(parent)) {
        uint32_t count = CELL_ID(parent, label_counts) + 1;
        require(reader, count <= MAX_LABELS, "a sample has more than the limit of 256 labels");
        VEC_PUSH(&reader->labels,
                 profile_labels_with(reader->profile, CELL_ID(parent, labels),
                                     CELL_ID(key, strings), CELL_ID(value, strings)));
        VEC_PUSH(&reader->label_counts, count);
    }
}

static void read_metrics(struct record_reader *reader, const Sonde__Metrics *table)
{
    for (EACH_ROW(name)) {
        require(reader, reader->metrics.count < MAX_METRICS, "more than the limit of 256 metrics");
        VEC_PUSH(&reader->metrics, profile_metric(reader->profile, CELL_TEXT(name), CELL_TEXT(unit),
                                                  CELL_U32(flags)));
    }
}

static void read_samples(struct record_reader *reader, const Sonde__Samples *table)
{
    uint64_t time_ns = 0;
    for (EACH_ROW(time_delta_ns)) {
        time_ns += (uint64_t)table->time_delta_ns[row];
        profile_add_sample(reader->profile, (struct sample){.time_ns = time_ns,
                                                            .weight = CELL(weight),
                                                            .count = CELL(count),
                                                            .stack = CELL_ID(stack, stacks),
                                                            .thread = CELL_ID(thread, threads),
                                                            .labels = CELL_ID(labels, labels),
                                                            .metric = CELL_ID(metric, metrics)});
    }
}

static void read_arcs(struct record_reader *reader, const Sonde__Arcs *table)
{
    for (EACH_ROW(caller_frame))
        VEC_PUSH(&reader->profile->arcs,
                 {.caller = CELL_ID(caller_frame, frames),
                  .callee = CELL_ID(callee_function, functions),
                  .calls = CELL(calls),
                  .cost = CELL(cost),
                  .metric = CELL(cost) || CELL(metric) ? CELL_ID(metric, metrics) : 0});
}

static void read_gauges(struct record_reader *reader, const Sonde__Gauges *table)
{
    for (EACH_ROW(time_ns))
        VEC_PUSH(&reader->profile->gauges, {.time_ns = CELL(time_ns),
                                            .value = CELL(value),
                                            .name = CELL_ID(name, strings),
                                            .pid = CELL_U32(pid)});
}

static void read_source_lines(struct record_reader *reader, const Sonde__SourceLines *table)
{
    for (EACH_ROW(file))
        profile_set_source_line(reader->profile, CELL_ID(file, strings), CELL_U32(line),
                                CELL_ID(text, strings));
}

static struct error *verdict(const struct record_reader *reader)
{
    return reader->fault ? error_new(ERROR_CORRUPT, "%s", reader->fault) : NULL;
}

struct error *record_reader_apply(struct record_reader *reader, const Sonde__Record *record)
{
    if (record->n_required_features)
        return error_hint(
            error_new(ERROR_UNSUPPORTED, "it needs the feature '%s'", record->required_features[0]),
            "open it with a newer release of Sonde");
    read_strings(reader, record->strings);
    read_modules(reader, record->modules);
    read_functions(reader, record->functions);
    read_frames(reader, record->frames);
    read_locations(reader, record->locations);
    read_names(reader, record->names);
    read_stacks(reader, record->stacks);
    read_threads(reader, record->threads);
    read_labels(reader, record->labels);
    read_metrics(reader, record->metrics);
    read_samples(reader, record->samples);
    read_arcs(reader, record->arcs);
    read_gauges(reader, record->gauges);
    read_source_lines(reader, record->source_lines);
    return verdict(reader);
}

struct error *record_reader_summarize(struct record_reader *reader, const Sonde__Summary *table)
{
    struct profile *profile = reader->profile;
    require(reader, MAX(table->start_ns, table->duration_ns) <= INT64_MAX,
            "a time is out of range");
    profile->start_ns = table->start_ns;
    profile->duration_ns = table->duration_ns;
    profile->stacks_estimated = table->stacks_estimated;
    for (EACH_ROW(fact_key))
        profile_set_fact(profile, CELL_TEXT(fact_key), CELL_TEXT(fact_value));
    for (EACH_ROW(counter_key))
        profile_set_counter(profile, CELL_TEXT(counter_key), CELL(counter_value));
    for (EACH_ROW(warning))
        profile_warn(profile, "%s", CELL_TEXT(warning));
    for (EACH_ROW(module_naming))
        profile->modules.items[translate(reader, &reader->modules, row + 1)].naming =
            narrow(reader, CELL(module_naming), NAMING_COUNT - 1);
    return verdict(reader);
}
