/** Writes pprof's profile.proto, gzipped. Only what a sample refers to is written. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "format/pprof.h"
#include "format/wire.h"
#include "format/writing.h"
#include "profile/facts.h"
#include "profile/merge.h"

struct encoder {
    const struct profile *profile;
    metric_view_vec columns;
    struct buffer out;
    struct buffer message, part; // what is being built, and a field of that
    struct interner strings;
    u32_vec string_indexes;  // by string; 0 until it is needed
    struct map mapping_ids;  // by module
    struct map function_ids; // by function and file
    u32_vec location_ids;    // by location
    u32_vec locations;       // in the order of their IDs
};

static void encoder_deinit(struct encoder *encoder)
{
    vec_deinit(&encoder->columns);
    buffer_deinit(&encoder->out);
    buffer_deinit(&encoder->message);
    buffer_deinit(&encoder->part);
    interner_deinit(&encoder->strings);
    vec_deinit(&encoder->string_indexes);
    map_deinit(&encoder->mapping_ids);
    map_deinit(&encoder->function_ids);
    vec_deinit(&encoder->location_ids);
    vec_deinit(&encoder->locations);
}

/** Protocol Buffers demands valid UTF-8. */
static uint32_t text_index(struct encoder *encoder, const char *text)
{
    CLEANUP(free_p) char *printable = text_printable(text);
    return interner_add(&encoder->strings, printable, strlen(printable));
}

static uint32_t string_index(struct encoder *encoder, string_id id)
{
    uint32_t *index = &encoder->string_indexes.items[id];
    if (id && !*index)
        *index = text_index(encoder, profile_text(encoder->profile, id));
    return *index;
}

static void put_numbers(struct encoder *encoder, struct buffer *into, size_t number,
                        const uint64_t *fields, size_t count)
{
    wire_put_numbers(&encoder->part, fields, count);
    wire_put_bytes(into, number, &encoder->part);
}

static void put_type(struct encoder *encoder, size_t number, const struct metric_view *view)
{
    uint64_t fields[PPROF_TYPE_FIELDS] = {0};
    fields[PPROF_TYPE_NAME] = text_index(encoder, view->name);
    fields[PPROF_TYPE_UNIT] = text_index(encoder, view->unit);
    put_numbers(encoder, &encoder->out, number, fields, ARRAY_SIZE(fields));
}

/** Addresses are as linked, which a mapping of everything at no offset tells pprof. */
static uint64_t mapping_id(struct encoder *encoder, module_id id)
{
    if (!id)
        return 0;
    uint64_t *known = map_slot(&encoder->mapping_ids, id);
    if (*known)
        return *known;
    *known = encoder->mapping_ids.entries.count;
    const struct module *module = &encoder->profile->modules.items[id];
    bool has_lines = module->naming == NAMING_LINES || module->naming == NAMING_UNKNOWN;
    uint64_t fields[PPROF_MAPPING_FIELDS] = {
        [PPROF_MAPPING_ID] = *known,           [PPROF_MAPPING_LIMIT] = UINT64_MAX,
        [PPROF_MAPPING_HAS_FUNCTIONS] = true,  [PPROF_MAPPING_HAS_FILES] = has_lines,
        [PPROF_MAPPING_HAS_LINES] = has_lines, [PPROF_MAPPING_HAS_INLINES] = has_lines,
    };
    fields[PPROF_MAPPING_PATH] = string_index(encoder, module->path);
    fields[PPROF_MAPPING_BUILD_ID] = string_index(encoder, module->build_id);
    put_numbers(encoder, &encoder->out, PPROF_MAPPING, fields, ARRAY_SIZE(fields));
    return *known;
}

/** A line's file is its function's, so a function with code in two files is written twice. */
static uint64_t function_id_of(struct encoder *encoder, const struct frame *frame)
{
    const struct function *function = &encoder->profile->functions.items[frame->function];
    string_id file = frame->file ? frame->file : function->file;
    uint64_t *known = map_slot(&encoder->function_ids, pair_key(frame->function, file));
    if (*known)
        return *known;
    *known = encoder->function_ids.entries.count;
    uint64_t fields[PPROF_FUNCTION_FIELDS] = {
        [PPROF_FUNCTION_ID] = *known,
        [PPROF_FUNCTION_LINE] = file == function->file ? function->line : 0,
    };
    fields[PPROF_FUNCTION_NAME] = string_index(encoder, function->name);
    fields[PPROF_FUNCTION_SYSTEM_NAME] =
        string_index(encoder, function->linkage_name ? function->linkage_name : function->name);
    fields[PPROF_FUNCTION_FILE] = string_index(encoder, file);
    put_numbers(encoder, &encoder->out, PPROF_FUNCTION, fields, ARRAY_SIZE(fields));
    return *known;
}

static void put_location(struct encoder *encoder, location_id id)
{
    const struct profile *profile = encoder->profile;
    const struct location *location = &profile->locations.items[id];
    struct buffer *message = &encoder->message;
    wire_put_number(message, PPROF_LOCATION_ID, encoder->location_ids.items[id]);
    wire_put_number(message, PPROF_LOCATION_MAPPING, mapping_id(encoder, location->module));
    wire_put_number(message, PPROF_LOCATION_ADDRESS, location->address);
    for (uint32_t i = location->frame_count; i-- > 0;) {
        const struct frame *frame = &profile->frames.items[profile_location_frames(profile, id)[i]];
        uint64_t fields[PPROF_LINE_FIELDS] = {
            [PPROF_LINE_FUNCTION] = function_id_of(encoder, frame),
            [PPROF_LINE_NUMBER] = frame->line,
        };
        put_numbers(encoder, message, PPROF_LOCATION_LINE, fields, ARRAY_SIZE(fields));
    }
    wire_put_bytes(&encoder->out, PPROF_LOCATION, message);
}

static void put_label(struct encoder *encoder, const char *key, string_id text, uint32_t number)
{
    if (!text && !number)
        return;
    uint64_t fields[PPROF_LABEL_FIELDS] = {[PPROF_LABEL_NUMBER] = number};
    fields[PPROF_LABEL_KEY] = text_index(encoder, key);
    fields[PPROF_LABEL_TEXT] = string_index(encoder, text);
    put_numbers(encoder, &encoder->message, PPROF_SAMPLE_LABEL, fields, ARRAY_SIZE(fields));
}

static void put_sample(struct encoder *encoder, const struct sample *sample)
{
    const struct profile *profile = encoder->profile;
    for (stack_id at = sample->stack; at; at = profile->stacks.items[at].parent) {
        location_id location = profile->stacks.items[at].location;
        uint32_t *id = &encoder->location_ids.items[location];
        if (!*id) {
            VEC_PUSH(&encoder->locations, location);
            *id = (uint32_t)encoder->locations.count;
        }
        buffer_append_uleb128(&encoder->part, *id);
    }
    wire_put_bytes(&encoder->message, PPROF_SAMPLE_LOCATION, &encoder->part);
    VEC_EACH (column, &encoder->columns)
        buffer_append_uleb128(&encoder->part, metric_view_value(column, sample));
    wire_put_bytes(&encoder->message, PPROF_SAMPLE_VALUE, &encoder->part);

    const struct thread *thread = &profile->threads.items[sample->thread];
    put_label(encoder, PPROF_KEY_PID, 0, thread->pid);
    put_label(encoder, PPROF_KEY_TID, 0, thread->tid);
    put_label(encoder, PPROF_KEY_PROCESS, thread->process_name, 0);
    put_label(encoder, PPROF_KEY_THREAD, thread->name, 0);
    for (labels_id at = sample->labels; at; at = profile->labels.items[at].parent)
        put_label(encoder, profile_text(profile, profile->labels.items[at].key),
                  profile->labels.items[at].value, 0);
    wire_put_bytes(&encoder->out, PPROF_SAMPLE, &encoder->message);
}

static void put_samples(struct encoder *encoder)
{
    struct profile rows = {0};
    VEC_EACH (sample, &encoder->profile->samples) {
        bool wanted = false;
        VEC_EACH (column, &encoder->columns)
            wanted |= metric_view_value(column, sample) != 0;
        if (wanted)
            profile_add_sample(&rows, *sample);
    }
    profile_sum_samples(&rows);
    VEC_EACH (sample, &rows.samples)
        put_sample(encoder, sample);
    vec_deinit(&rows.samples);
}

/** Counts come first and the default last, as tools that ignore default_sample_type expect. */
static void choose_columns(struct encoder *encoder, const struct write_options *options)
{
    CLEANUP(vec_deinit) metric_view_vec views = {0};
    metrics_to_write(encoder->profile, options, &views);
    struct metric_view counts = options->metric;
    bool has_counts = false;
    VEC_EACH (view, &views)
        has_counts |= text_equal(view->name, METRIC_SAMPLES);
    if (!has_counts && !(counts.flags & METRIC_EXACT)) {
        counts =
            (struct metric_view){METRIC_SAMPLES, UNIT_COUNT, 0, counts.first, counts.first, true};
        VEC_PUSH(&encoder->columns, counts);
    }
    for (size_t i = 1; i <= views.count; i++)
        VEC_PUSH(&encoder->columns, views.items[i % views.count]);
}

static void put_header(struct encoder *encoder, const struct metric_view *metric)
{
    const struct profile *profile = encoder->profile;
    struct buffer *out = &encoder->out;
    VEC_EACH (column, &encoder->columns)
        put_type(encoder, PPROF_SAMPLE_TYPE, column);
    put_type(encoder, PPROF_PERIOD_TYPE, metric);
    wire_put_number(out, PPROF_PERIOD, (uint64_t)(mean_period(profile, metric) + 0.5L));
    wire_put_number(out, PPROF_TIME, profile->start_ns);
    wire_put_number(out, PPROF_DURATION, profile->duration_ns);
    wire_put_number(out, PPROF_DEFAULT_SAMPLE_TYPE, text_index(encoder, metric->name));
    VEC_EACH (warning, &profile->warnings)
        wire_put_number(out, PPROF_COMMENT, string_index(encoder, *warning));
    if (profile->stacks_estimated)
        wire_put_number(out, PPROF_COMMENT, text_index(encoder, PPROF_ESTIMATE_COMMENT));

    // pprof takes the first mapping for the program.
    const char *program = profile_fact(profile, FACT_EXECUTABLE);
    for (module_id id = 1; program && id < profile->modules.count; id++)
        if (text_equal(profile_text(profile, profile->modules.items[id].path), program))
            mapping_id(encoder, id);
}

static void write_gzipped(const struct buffer *bytes, FILE *out)
{
    enum {
        GZIP_WINDOW = 16 + MAX_WBITS,
        CHUNK_SIZE = 64 * KIB
    };
    z_stream gzip = {.next_in = (const Bytef *)bytes->data};
    if (deflateInit2(&gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    for (int status = Z_OK; status == Z_OK;) {
        Bytef chunk[CHUNK_SIZE];
        size_t left = bytes->size - gzip.total_in;
        gzip.avail_in = (uInt)MIN(left, GIB);
        gzip.next_out = chunk;
        gzip.avail_out = sizeof(chunk);
        status = deflate(&gzip, left <= GIB ? Z_FINISH : Z_NO_FLUSH);
        fwrite(chunk, 1, sizeof(chunk) - gzip.avail_out, out);
    }
    deflateEnd(&gzip);
}

struct error *pprof_write(const struct profile *profile, const struct write_options *options,
                          FILE *out)
{
    CLEANUP(encoder_deinit) struct encoder encoder = {.profile = profile};
    VEC_RESIZE(&encoder.string_indexes, profile->strings.strings.count);
    VEC_RESIZE(&encoder.location_ids, profile->locations.count);
    text_index(&encoder, "");
    choose_columns(&encoder, options);
    put_header(&encoder, &options->metric);
    put_samples(&encoder);
    VEC_EACH (location, &encoder.locations)
        put_location(&encoder, *location);
    VEC_EACH (string, &encoder.strings.strings) {
        buffer_append(&encoder.part, string->text, string->length);
        wire_put_bytes(&encoder.out, PPROF_STRING, &encoder.part);
    }
    write_gzipped(&encoder.out, out);
    return NULL;
}
