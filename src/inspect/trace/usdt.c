#include "inspect/trace/usdt.h"

#include "inspect/trace/registers_x86_64.h"

#define NOTE_OWNER "stapsdt"

enum {
    NOTE_TYPE = 3,
    NOTE_ALIGNMENT = 4
};

static struct cursor take_padded(struct cursor *notes, uint32_t size)
{
    struct cursor part = cursor_slice(notes, size);
    cursor_take(notes, MIN(-size % NOTE_ALIGNMENT, cursor_left(notes)));
    return part;
}

bool usdt_next(struct cursor *notes, struct usdt_site *site)
{
    while (cursor_left(notes)) {
        uint32_t owner_size = cursor_u32(notes);
        uint32_t body_size = cursor_u32(notes);
        uint32_t type = cursor_u32(notes);
        struct cursor owner = take_padded(notes, owner_size);
        struct cursor body = take_padded(notes, body_size);
        site->address = cursor_u64(&body);
        cursor_u64(&body); // a base address, for files that prelink has moved
        site->semaphore = cursor_u64(&body);
        site->provider = cursor_string(&body);
        site->name = cursor_string(&body);
        site->arguments = cursor_string(&body);
        if (!body.failed && type == NOTE_TYPE && strcmp(cursor_string(&owner), NOTE_OWNER) == 0)
            return true;
    }
    return false;
}

/** Takes "$5", "%edi" and "-8(%rbp)", which end at `end`. */
static bool parse_operand(const char *text, const char *end, struct ebpf_argument *place)
{
    char *rest;
    place->reg = EBPF_NO_REGISTER;
    if (*text == '%') {
        place->reg = trace_register_named(text + 1, (size_t)(end - text) - 1);
        return place->reg != EBPF_NO_REGISTER;
    }
    bool is_constant = *text == '$';
    place->offset = (int64_t)strtoull(text + is_constant, &rest, 0);
    if (is_constant)
        return rest == end;
    if (end - rest < (ptrdiff_t)strlen("(%)") || rest[0] != '(' || rest[1] != '%' || end[-1] != ')')
        return false;
    place->reg = trace_register_named(rest + 2, (size_t)(end - rest) - strlen("(%)"));
    place->is_indirect = true;
    return place->reg != EBPF_NO_REGISTER;
}

/** The operand follows its size, which is negative for a signed type, and an `@`. */
static bool parse_argument(const char *text, const char *end, struct parameter *parameter)
{
    parameter->is_signed = *text == '-';
    text += parameter->is_signed;
    if (end - text < (ptrdiff_t)strlen("8@x") || !strchr("1248", text[0]) || text[1] != '@')
        return false;
    parameter->place.size = (uint8_t)(text[0] - '0');
    bool may_be_pointer = parameter->place.size == sizeof(uint64_t) && !parameter->is_signed;
    parameter->place.kind = may_be_pointer ? EBPF_ARGUMENT_UNTYPED : EBPF_ARGUMENT_INTEGER;
    return parse_operand(text + 2, end, &parameter->place);
}

void usdt_parameters(const char *arguments, parameter_vec *parameters)
{
    unsigned position = 0;
    for (const char *end = arguments; *(arguments = end + strspn(end, " "));) {
        end = arguments + strcspn(arguments, " ");
        struct parameter parameter = {.position = ++position};
        if (parse_argument(arguments, end, &parameter))
            VEC_PUSH(parameters, parameter);
    }
}
