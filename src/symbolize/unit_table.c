#include "symbolize/unit_table.h"

#include "base/sorted.h"

#define TAKE_ARRAY(in, like, count) ((const void *)cursor_take(in, (count) * sizeof(*(like))))

void unit_table_view(struct unit_table *table, struct bytes block)
{
    *table = (struct unit_table){0};
    struct cursor in = cursor_over(block.data, block.size);
    const uint8_t *header = cursor_take(&in, sizeof(table->header));
    if (!header)
        return;
    memcpy(&table->header, header, sizeof(table->header));
    table->signpost_count =
        ((size_t)table->header.row_count + UNIT_ROWS_PER_SIGNPOST - 1) / UNIT_ROWS_PER_SIGNPOST;
    table->functions = TAKE_ARRAY(&in, table->functions, table->header.function_count);
    table->scopes = TAKE_ARRAY(&in, table->scopes, table->header.scope_count);
    table->rows = TAKE_ARRAY(&in, table->rows, table->header.row_count);
    table->signposts = TAKE_ARRAY(&in, table->signposts, table->signpost_count);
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

static struct unit_row row_at(const struct unit_table *table, uint64_t offset)
{
    size_t passed = COUNT_UP_TO(table->signposts, table->signpost_count, start, offset);
    if (!passed)
        return (struct unit_row){0};
    size_t first = (passed - 1) * UNIT_ROWS_PER_SIGNPOST;
    size_t end = MIN(first + UNIT_ROWS_PER_SIGNPOST, table->header.row_count);
    size_t found = first;
    for (size_t index = first + 1; index < end; index++)
        found += table->rows[index].start <= offset;
    return table->rows[found];
}

void unit_table_lookup(const struct unit_table *table, uint64_t address, raw_frame_vec *frames)
{
    struct unit_row row = row_at(table, address - table->header.base);
    struct source_position position = row.position;
    uint32_t index = row.scope;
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
                             .name_key = function.name_key,
                         });
        position = scope.call;
        index = scope.parent < index ? scope.parent : 0;
    } while (index);
}
