#include "symbolize/unit_table.h"

#include "symbolize/sorted.h"

void unit_table_view(struct unit_table *table, struct bytes block)
{
    *table = (struct unit_table){0};
    struct cursor in = cursor_over(block.data, block.size);
    const uint8_t *header = cursor_take(&in, sizeof(table->header));
    if (!header)
        return;
    memcpy(&table->header, header, sizeof(table->header));
    table->lines = (const void *)cursor_take(&in, table->header.line_count * sizeof(*table->lines));
    table->spans = (const void *)cursor_take(&in, table->header.span_count * sizeof(*table->spans));
    table->scopes =
        (const void *)cursor_take(&in, table->header.scope_count * sizeof(*table->scopes));
    table->functions =
        (const void *)cursor_take(&in, table->header.function_count * sizeof(*table->functions));
    table->strings_size = cursor_left(&in);
    table->strings = (const char *)cursor_take(&in, table->strings_size);
    if (in.failed || !table->strings_size || table->strings[table->strings_size - 1] != '\0')
        *table = (struct unit_table){0};
}

static const char *string_at(const struct unit_table *table, uint32_t offset)
{
    return offset < table->strings_size ? table->strings + offset : "";
}

static struct unit_scope scope_at(const struct unit_table *table, uint32_t index)
{
    return index < table->header.scope_count ? table->scopes[index] : (struct unit_scope){0};
}

static struct unit_function function_at(const struct unit_table *table, uint32_t index)
{
    return index < table->header.function_count ? table->functions[index]
                                                : (struct unit_function){0};
}

const char *unit_table_scope_name(const struct unit_table *table, uint32_t scope)
{
    return string_at(table, function_at(table, scope_at(table, scope).function).name);
}

void unit_table_lookup(const struct unit_table *table, uint64_t address, raw_frame_vec *frames)
{
    uint64_t offset = address - table->header.base;
    size_t lines = COUNT_UP_TO(table->lines, table->header.line_count, start, offset);
    size_t spans = COUNT_UP_TO(table->spans, table->header.span_count, start, offset);
    struct source_position position =
        lines ? table->lines[lines - 1].position : (struct source_position){0};
    uint32_t index = spans ? table->spans[spans - 1].scope : 0;
    if (!index && !position.file)
        return;
    do {
        struct unit_scope scope = scope_at(table, index);
        struct unit_function function = function_at(table, scope.function);
        VEC_PUSH(frames, (struct raw_frame){
                             .name = string_at(table, function.name),
                             .file = string_at(table, position.file),
                             .line = position.line,
                             .discriminator = position.discriminator,
                             .declaration_file = string_at(table, function.file),
                             .declaration_line = function.line,
                         });
        position = scope.call;
        index = scope.parent < index ? scope.parent : 0;
    } while (index);
}
