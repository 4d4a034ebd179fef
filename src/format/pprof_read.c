/** pprof's profile.proto. Its tables come in any order, so each is read in a pass of its own. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "format/code_map.h"
#include "format/pprof.h"
#include "format/readers.h"
#include "format/wire.h"
#include "profile/facts.h"
#include "profile/metric.h"

#define MAX_LABELS 256
#define NO_METRIC UINT32_MAX

struct column {
    const char *name, *unit;
    uint64_t scale;
    metric_id metric;
};

struct pprof {
    struct reading *reading;
    struct cursor all;
    u32_vec strings;
    VEC(struct column) columns;
    const struct column *counts; // the column of sample counts, if there is another beside it
    VEC(struct code_range) mappings;
    VEC(struct function) functions;
    struct map mapping_ids, function_ids, location_ids;
    struct code_map code;
    u32_vec chain; // the frames of a location, or the locations of a sample
    u64_vec values;
    uint64_t negative_count;
};

static void pprof_deinit(struct pprof *pprof)
{
    vec_deinit(&pprof->strings);
    vec_deinit(&pprof->columns);
    vec_deinit(&pprof->mappings);
    vec_deinit(&pprof->functions);
    map_deinit(&pprof->mapping_ids);
    map_deinit(&pprof->function_ids);
    map_deinit(&pprof->location_ids);
    code_map_deinit(&pprof->code);
    vec_deinit(&pprof->chain);
    vec_deinit(&pprof->values);
}

static struct error *damaged(const char *what)
{
    return error_new(ERROR_CORRUPT, "a pprof %s is damaged", what);
}

static struct error *get_string(const struct pprof *pprof, uint64_t index, string_id *id)
{
    if (index >= pprof->strings.count)
        return error_new(ERROR_CORRUPT, "string %" PRIu64 " is used but not defined", index);
    *id = pprof->strings.items[index];
    return NULL;
}

static struct error *get_by_id(const struct map *ids, uint64_t id, const char *what,
                               uint32_t *position)
{
    const uint64_t *found = map_find(ids, id);
    if (!found)
        return error_new(ERROR_CORRUPT, "%s %" PRIu64 " is used but not defined", what, id);
    *position = (uint32_t)*found;
    return NULL;
}

static struct error *read_string(struct pprof *pprof, struct cursor in)
{
    struct span text = {(const char *)in.data, in.size};
    VEC_PUSH(&pprof->strings, reading_string(pprof->reading, text));
    return NULL;
}

static struct error *read_sample_type(struct pprof *pprof, struct cursor in)
{
    static const struct {
        const char *unit;
        uint64_t ns;
    } times[] = {
        {"nanoseconds", 1},         {"ns", 1},         {"microseconds", NS_PER_US},
        {"us", NS_PER_US},          {"ms", NS_PER_MS}, {"milliseconds", NS_PER_MS},
        {"seconds", NS_PER_SECOND},
    };
    uint64_t fields[PPROF_TYPE_FIELDS];
    string_id name = 0, unit = 0;
    if (!wire_read_numbers(in, fields, ARRAY_SIZE(fields)))
        return damaged("sample type");
    if (pprof->columns.count == MAX_METRICS)
        return error_new(ERROR_LIMIT, "more than the limit of %d metrics", MAX_METRICS);
    TRY(get_string(pprof, fields[PPROF_TYPE_NAME], &name));
    TRY(get_string(pprof, fields[PPROF_TYPE_UNIT], &unit));
    const struct profile *profile = pprof->reading->profile;
    struct column column = {name ? profile_text(profile, name) : METRIC_SAMPLES,
                            unit ? profile_text(profile, unit) : UNIT_COUNT, 1, NO_METRIC};
    for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
        if (text_equal(column.unit, times[i].unit)) {
            column.unit = UNIT_NANOSECONDS;
            column.scale = times[i].ns;
        }
    }
    VEC_PUSH(&pprof->columns, column);
    return NULL;
}

static struct column *find_column(struct pprof *pprof, const char *name)
{
    VEC_EACH (column, &pprof->columns)
        if (text_equal(column->name, name))
            return column;
    return NULL;
}

static void add_metric(struct pprof *pprof, struct column *column)
{
    if (column->metric != NO_METRIC || column == pprof->counts)
        return;
    // Sonde derives this one, and writes it only for other tools.
    if (text_equal(column->name, METRIC_WALL) && find_column(pprof, METRIC_CPU) &&
        find_column(pprof, METRIC_OFF_CPU))
        return;
    struct profile *profile = pprof->reading->profile;
    CLEANUP(free_p)
    char *name = find_column(pprof, column->name) == column
                     ? xstrdup(column->name)
                     : xasprintf("%s-%td", column->name, column - pprof->columns.items + 1);
    column->metric = profile_metric(profile, name, column->unit, 0);
}

/** The first metric is the default, which for pprof is the one it names, or else the last. */
static struct error *choose_metrics(struct pprof *pprof, uint64_t default_index)
{
    if (!pprof->columns.count)
        return error_new(ERROR_CORRUPT, "this pprof file has no sample types");
    const struct column *counts = find_column(pprof, METRIC_SAMPLES);
    if (counts && text_equal(counts->unit, UNIT_COUNT) && pprof->columns.count > 1)
        pprof->counts = counts;
    string_id name = 0;
    TRY(get_string(pprof, default_index, &name));
    struct column *first = find_column(pprof, profile_text(pprof->reading->profile, name));
    add_metric(pprof, first ? first : &VEC_LAST(&pprof->columns));
    VEC_EACH (column, &pprof->columns)
        add_metric(pprof, column);
    return NULL;
}

static struct error *read_mapping(struct pprof *pprof, struct cursor in)
{
    uint64_t fields[PPROF_MAPPING_FIELDS];
    if (!wire_read_numbers(in, fields, ARRAY_SIZE(fields)))
        return damaged("mapping");
    struct code_range range = {fields[PPROF_MAPPING_START], fields[PPROF_MAPPING_LIMIT],
                               fields[PPROF_MAPPING_OFFSET]};
    TRY(get_string(pprof, fields[PPROF_MAPPING_PATH], &range.path));
    TRY(get_string(pprof, fields[PPROF_MAPPING_BUILD_ID], &range.build_id));
    *map_slot(&pprof->mapping_ids, fields[PPROF_MAPPING_ID]) = pprof->mappings.count;
    VEC_PUSH(&pprof->mappings, code_map_add(&pprof->code, range));
    return NULL;
}

static uint32_t line_number(uint64_t number)
{
    return number <= UINT32_MAX ? (uint32_t)number : 0;
}

static struct error *read_function(struct pprof *pprof, struct cursor in)
{
    uint64_t fields[PPROF_FUNCTION_FIELDS];
    if (!wire_read_numbers(in, fields, ARRAY_SIZE(fields)))
        return damaged("function");
    struct function function = {.line = line_number(fields[PPROF_FUNCTION_LINE])};
    TRY(get_string(pprof, fields[PPROF_FUNCTION_NAME], &function.name));
    TRY(get_string(pprof, fields[PPROF_FUNCTION_SYSTEM_NAME], &function.linkage_name));
    TRY(get_string(pprof, fields[PPROF_FUNCTION_FILE], &function.file));
    if (!function.name)
        function.name = function.linkage_name;
    *map_slot(&pprof->function_ids, fields[PPROF_FUNCTION_ID]) = pprof->functions.count;
    VEC_PUSH(&pprof->functions, function);
    return NULL;
}

/** Appends a frame to the chain. All are marked as inlined, until the outermost is known. */
static struct error *read_line(struct pprof *pprof, struct cursor in, module_id module)
{
    uint64_t fields[PPROF_LINE_FIELDS];
    uint32_t position = 0;
    if (!wire_read_numbers(in, fields, ARRAY_SIZE(fields)))
        return damaged("line");
    if (!fields[PPROF_LINE_FUNCTION] && !map_find(&pprof->function_ids, 0))
        return NULL;
    TRY(get_by_id(&pprof->function_ids, fields[PPROF_LINE_FUNCTION], "function", &position));
    struct function function = pprof->functions.items[position];
    function.module = module;
    struct frame frame = {.function = reading_declared_function(pprof->reading, function),
                          .file = function.file,
                          .line = line_number(fields[PPROF_LINE_NUMBER]),
                          .inlined = 1};
    VEC_PUSH(&pprof->chain, profile_frame(pprof->reading->profile, frame));
    return reading_check_depth(pprof->reading, pprof->chain.count);
}

static location_id location_of_chain(struct profile *profile, u32_vec *frames)
{
    for (size_t low = 0, high = frames->count - 1; low < high; low++, high--) {
        frame_id inner = frames->items[low];
        frames->items[low] = frames->items[high];
        frames->items[high] = inner;
    }
    struct frame outermost = profile->frames.items[frames->items[0]];
    outermost.inlined = 0;
    frames->items[0] = profile_frame(profile, outermost);
    return profile_location_of(profile, frames->items, frames->count);
}

static struct error *read_location(struct pprof *pprof, struct cursor in)
{
    struct profile *profile = pprof->reading->profile;
    uint64_t fields[PPROF_LOCATION_LINE];
    if (!wire_read_numbers(in, fields, ARRAY_SIZE(fields)))
        return damaged("location");
    // Some writers name a mapping that they leave out, and pprof lets them.
    const uint64_t *position = map_find(&pprof->mapping_ids, fields[PPROF_LOCATION_MAPPING]);
    const struct code_range *range = position ? &pprof->mappings.items[*position] : NULL;
    module_id module = 0;
    if (range)
        module = reading_module(pprof->reading, span_of(profile_text(profile, range->path)),
                                profile_text(profile, range->build_id));
    pprof->chain.count = 0;
    for (struct wire_field field; wire_next(&in, &field);)
        if (field.number == PPROF_LOCATION_LINE)
            TRY(read_line(pprof, field.bytes, module));
    *map_slot(&pprof->location_ids, fields[PPROF_LOCATION_ID]) =
        pprof->chain.count ? location_of_chain(profile, &pprof->chain)
                           : code_map_location(&pprof->code, range, fields[PPROF_LOCATION_ADDRESS]);
    return NULL;
}

static struct error *read_label(struct pprof *pprof, struct cursor in, struct sample *sample,
                                struct thread *thread)
{
    struct profile *profile = pprof->reading->profile;
    uint64_t fields[PPROF_LABEL_FIELDS];
    string_id key = 0, value = 0;
    if (!wire_read_numbers(in, fields, ARRAY_SIZE(fields)))
        return damaged("label");
    TRY(get_string(pprof, fields[PPROF_LABEL_KEY], &key));
    TRY(get_string(pprof, fields[PPROF_LABEL_TEXT], &value));
    const char *name = profile_text(profile, key);
    uint64_t number = fields[PPROF_LABEL_NUMBER];
    if (!value && text_equal(name, PPROF_KEY_PID)) {
        thread->pid = (uint32_t)number;
    } else if (!value && text_equal(name, PPROF_KEY_TID)) {
        thread->tid = (uint32_t)number;
    } else if (text_equal(name, PPROF_KEY_PROCESS)) {
        thread->process_name = value;
    } else if (text_equal(name, PPROF_KEY_THREAD)) {
        thread->name = value;
    } else if (key && (value || number)) {
        CLEANUP(free_p) char *digits = value ? NULL : xasprintf("%" PRId64, (int64_t)number);
        sample->labels = profile_labels_with(profile, sample->labels, key,
                                             value ? value : profile_string(profile, digits));
    }
    return NULL;
}

static struct error *read_sample_locations(struct pprof *pprof, struct cursor in, uint64_t *depth)
{
    const struct profile *profile = pprof->reading->profile;
    while (cursor_left(&in)) {
        uint64_t id = cursor_uleb128(&in);
        location_id location = 0;
        if (in.failed)
            return damaged("sample");
        TRY(get_by_id(&pprof->location_ids, id, "location", &location));
        VEC_PUSH(&pprof->chain, location);
        *depth += MAX(profile->locations.items[location].frame_count, 1);
        if (*depth > MAX_STACK_DEPTH)
            break;
    }
    return reading_check_depth(pprof->reading, *depth);
}

static void add_values(struct pprof *pprof, struct sample sample)
{
    struct profile *profile = pprof->reading->profile;
    const uint64_t *values = pprof->values.items;
    uint64_t count = pprof->counts ? values[pprof->counts - pprof->columns.items] : 0;
    for (size_t i = 0; i < pprof->columns.count; i++) {
        const struct column *column = &pprof->columns.items[i];
        if (column->metric == NO_METRIC || !values[i])
            continue;
        if (values[i] > INT64_MAX || count > INT64_MAX) {
            pprof->negative_count++;
            continue;
        }
        sample.metric = column->metric;
        sample.weight = saturating_multiply(values[i], column->scale);
        sample.count = text_equal(column->name, METRIC_SAMPLES) ? values[i] : count;
        if (!sample.count) {
            // With no count of samples there can be no error bars.
            profile->metrics.items[sample.metric].flags |= METRIC_EXACT;
            sample.count = 1;
        }
        reading_add_sample(pprof->reading, sample);
    }
}

static struct error *read_sample(struct pprof *pprof, struct cursor in)
{
    struct reading *reading = pprof->reading;
    struct sample sample = {0};
    struct thread thread = {0};
    uint64_t depth = 0, label_count = 0;
    pprof->chain.count = pprof->values.count = 0;
    for (struct wire_field field; wire_next(&in, &field);) {
        if (field.number == PPROF_SAMPLE_LOCATION)
            TRY(read_sample_locations(pprof, field.bytes, &depth));
        if (field.number == PPROF_SAMPLE_LABEL && ++label_count > MAX_LABELS)
            return error_new(ERROR_LIMIT, "a sample has more than the limit of %d labels",
                             MAX_LABELS);
        if (field.number == PPROF_SAMPLE_LABEL)
            TRY(read_label(pprof, field.bytes, &sample, &thread));
        while (field.number == PPROF_SAMPLE_VALUE && cursor_left(&field.bytes) &&
               pprof->values.count <= MAX_METRICS)
            VEC_PUSH(&pprof->values, cursor_uleb128(&field.bytes));
        in.failed |= field.bytes.failed;
    }
    if (in.failed)
        return damaged("sample");
    if (pprof->values.count != pprof->columns.count)
        return error_new(ERROR_CORRUPT, "a sample has %zu values for %zu sample types",
                         pprof->values.count, pprof->columns.count);
    sample.stack = depth ? reading_stack(reading, 0, &pprof->chain)
                         : reading_root(reading, FRAME_NO_USER_STACK);
    sample.thread = profile_thread(reading->profile, thread);
    add_values(pprof, sample);
    return NULL;
}

static struct error *read_each(struct pprof *pprof, uint64_t number,
                               struct error *(*read)(struct pprof *, struct cursor))
{
    struct cursor in = pprof->all;
    uint64_t start = 0;
    for (struct wire_field field; wire_next(&in, &field); start = in.offset) {
        if (field.number != number)
            continue;
        pprof->reading->in->offset = start; // for the errors that state their own place
        struct error *err = field.type == WIRE_BYTES ? read(pprof, field.bytes) : damaged("field");
        if (err)
            return text_starts_with(err->message, "byte ")
                       ? err
                       : error_wrap(err, "byte %" PRIu64, start);
    }
    if (in.failed)
        return error_new(ERROR_CORRUPT, "byte %" PRIu64 ": the pprof file is damaged or cut short",
                         start);
    return NULL;
}

static struct error *read_pprof(struct reading *reading)
{
    struct bytes all;
    TRY(stream_peek_all(reading->in, &all));
    CLEANUP(pprof_deinit)
    struct pprof pprof = {reading, cursor_over(all.data, all.size), .code.reading = reading};
    TRY(read_each(&pprof, PPROF_STRING, read_string));
    if (!pprof.strings.count)
        return error_new(ERROR_CORRUPT, "byte %zu: the pprof file ends before its strings",
                         all.size);
    uint64_t fields[PPROF_FIELDS];
    wire_read_numbers(pprof.all, fields, ARRAY_SIZE(fields));
    reading->profile->start_ns = fields[PPROF_TIME] <= INT64_MAX ? fields[PPROF_TIME] : 0;
    reading->profile->duration_ns =
        fields[PPROF_DURATION] <= INT64_MAX ? fields[PPROF_DURATION] : 0;

    uint32_t unused;
    reading->profile->stacks_estimated =
        interner_find(&reading->profile->strings, PPROF_ESTIMATE_COMMENT,
                      strlen(PPROF_ESTIMATE_COMMENT), &unused);

    TRY(read_each(&pprof, PPROF_SAMPLE_TYPE, read_sample_type));
    TRY(choose_metrics(&pprof, fields[PPROF_DEFAULT_SAMPLE_TYPE]));
    TRY(read_each(&pprof, PPROF_MAPPING, read_mapping));
    TRY(code_map_seal(&pprof.code));
    TRY(read_each(&pprof, PPROF_FUNCTION, read_function));
    TRY(read_each(&pprof, PPROF_LOCATION, read_location));
    TRY(read_each(&pprof, PPROF_SAMPLE, read_sample));
    code_map_name_locations(&pprof.code);
    if (pprof.negative_count)
        profile_warn(reading->profile,
                     "%s: left out %" PRIu64 " negative values. If it is a difference of two "
                     "profiles, give both to `sonde diff`.",
                     reading->name, pprof.negative_count);
    return NULL;
}

static bool has_right_type(const struct wire_field *field)
{
    if (field->number <= PPROF_STRING || field->number == PPROF_PERIOD_TYPE)
        return field->number && field->type == WIRE_BYTES;
    return field->type == WIRE_VARINT || field->number >= PPROF_COMMENT;
}

/** There is no magic number: the first fields must be pprof's, and hold bytes that no text does. */
static bool detect_pprof(struct span head)
{
    enum {
        FIELDS_TRIED = 8,
        FIELDS_NEEDED = 2
    };
    struct cursor in = cursor_over(head.text, head.length);
    size_t count = 0, end = 0;
    for (struct wire_field field; count < FIELDS_TRIED && wire_next(&in, &field); count++) {
        if (!has_right_type(&field) || field.number > PPROF_FIELDS)
            return false;
        end = in.offset;
    }
    bool overruns_head = in.failed && head.length >= HEAD_SIZE;
    for (size_t i = 0; (count >= FIELDS_NEEDED || overruns_head) && i < end; i++)
        if ((uint8_t)head.text[i] < '\t')
            return true;
    return false;
}

const struct format_reader pprof_reader = {"pprof", detect_pprof, read_pprof};
