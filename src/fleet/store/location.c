#include "fleet/store/location.h"

static void encode_string(const struct profile *profile, string_id id, struct buffer *body)
{
    struct interned string = profile->strings.strings.items[id];
    buffer_append(body, string.text, string.length + 1);
}

static void encode_frame(const struct profile *profile, frame_id id, struct buffer *body)
{
    const struct frame *frame = &profile->frames.items[id];
    const struct function *function = profile_frame_function(profile, id);
    encode_string(profile, function->name, body);
    encode_string(profile, function->linkage_name, body);
    encode_string(profile, function->file, body);
    buffer_append_uleb128(body, function->line);
    encode_string(profile, frame->file, body);
    buffer_append_uleb128(body, frame->line);
    buffer_append_uleb128(body, frame->discriminator);
    buffer_append_uleb128(body, frame->inlined);
}

bool location_encode(const struct profile *profile, location_id id, size_t limit,
                     struct buffer *body)
{
    const struct location *location = &profile->locations.items[id];
    const struct module *module = &profile->modules.items[location->module];
    encode_string(profile, module->path, body);
    encode_string(profile, module->build_id, body);
    buffer_append_uleb128(body, module->kind);
    buffer_append_uleb128(body, module->naming);
    buffer_append_uleb128(body, location->address);
    for (uint32_t i = 0; i < location->frame_count && body->size <= limit; i++)
        encode_frame(profile, profile_location_frames(profile, id)[i], body);
    return body->size <= limit;
}

static string_id decode_string(struct profile *profile, struct cursor *in)
{
    return profile_string(profile, cursor_string(in));
}

static frame_id decode_frame(struct profile *profile, module_id module, struct cursor *in)
{
    struct function function = {.module = module};
    function.name = decode_string(profile, in);
    function.linkage_name = decode_string(profile, in);
    function.file = decode_string(profile, in);
    function.line = (uint32_t)cursor_uleb128(in);
    struct frame frame = {.function = profile_function(profile, function)};
    frame.file = decode_string(profile, in);
    frame.line = (uint32_t)cursor_uleb128(in);
    frame.discriminator = (uint32_t)cursor_uleb128(in);
    frame.inlined = cursor_uleb128(in) != 0;
    return profile_frame(profile, frame);
}

static module_id decode_module(struct profile *profile, struct cursor *in, uint32_t *naming)
{
    const char *path = cursor_string(in);
    const char *build_id = cursor_string(in);
    uint64_t kind = cursor_uleb128(in);
    *naming = (uint32_t)cursor_uleb128(in);
    if (kind >= MODULE_KIND_COUNT || *naming >= NAMING_COUNT)
        cursor_fail(in);
    if (in->failed || (!*path && !*build_id && kind == MODULE_USER))
        return 0;
    return profile_module(profile, path, build_id, (enum module_kind)kind);
}

location_id location_decode(struct profile *profile, struct bytes body)
{
    struct cursor in = cursor_over(body.data, body.size);
    uint32_t naming = NAMING_UNKNOWN;
    module_id module = decode_module(profile, &in, &naming);
    uint64_t address = cursor_uleb128(&in);
    CLEANUP(vec_deinit) u32_vec frames = {0};
    while (cursor_left(&in))
        VEC_PUSH(&frames, decode_frame(profile, module, &in));
    if (in.failed || !frames.count)
        return 0;

    // Without a build ID, one address may be other code in each upload: only its names tell.
    struct module *entry = &profile->modules.items[module];
    if (!address || !entry->build_id)
        return profile_location_of(profile, frames.items, frames.count);

    // Hosts differ in what they could name: the best names win.
    location_id id = profile_location_at(profile, module, address);
    if (!profile->locations.items[id].frame_count || naming >= entry->naming)
        profile_name_location(profile, id, frames.items, frames.count);
    entry->naming = MAX(entry->naming, naming);
    return id;
}
