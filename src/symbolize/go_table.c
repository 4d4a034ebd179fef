/* The layouts are those of pcHeader, _func, inlinedCall and moduledata in Go's runtime package. */
#include "symbolize/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define WORD_SIZE sizeof(uint64_t)
#define INDEX_ENTRY_SIZE (2 * sizeof(uint32_t))

#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define NO_FUNCDATA UINT32_MAX
#define INLINED_CALL_SIZE_1_18 20
#define INLINED_CALL_SIZE_1_20 16
#define MAX_INLINE_DEPTH 256

// Positions in moduledata, in words.
#define MODULE_TEXT 22
#define MODULE_GOFUNC_1_18 38
#define MODULE_GOFUNC_1_20 40

struct function_record {
    struct go_function function;
    uint32_t file_table; // these three are offsets in `value_tables`
    uint32_t line_table;
    uint32_t inline_table;
    uint32_t first_unit_file;
    uint32_t start_line;
    uint32_t inline_tree; // an offset in `function_data`
};

struct inlined_call {
    uint32_t name;
    uint32_t parent_offset; // of an instruction whose position is that of the call
    uint32_t start_line;
};

static struct cursor cursor_at(struct bytes bytes, uint64_t offset)
{
    struct cursor in = cursor_over(bytes.data, bytes.size);
    cursor_seek(&in, offset);
    return in;
}

static uint32_t u32_at(struct bytes bytes, uint64_t offset)
{
    struct cursor in = cursor_at(bytes, offset);
    return cursor_u32(&in);
}

static uint64_t word_at(struct bytes bytes, uint64_t index)
{
    struct cursor in = cursor_at(bytes, index * WORD_SIZE);
    return cursor_u64(&in);
}

static const char *string_at(struct bytes bytes, uint64_t offset)
{
    struct cursor in = cursor_at(bytes, offset);
    return cursor_string(&in);
}

static struct bytes bytes_at(const struct elf_file *elf, uint64_t address)
{
    struct elf_section found = {0};
    elf_file_bytes_at(elf, (struct elf_addr){address}, &found);
    return (struct bytes){found.data, found.size};
}

/** Reads an offset from the table's header, and gives the bytes from there on. */
static struct bytes read_part(struct cursor *header)
{
    uint64_t offset = cursor_u64(header);
    if (offset >= header->size) {
        cursor_fail(header);
        return (struct bytes){0};
    }
    return (struct bytes){header->data + offset, header->size - offset};
}

bool go_table_view(struct go_table *table, struct bytes bytes)
{
    struct cursor in = cursor_over(bytes.data, bytes.size);
    uint32_t magic = cursor_u32(&in);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&in) != 0)
        return false;
    *table = (struct go_table){.is_since_1_20 = magic == MAGIC_1_20};
    table->instruction_size = cursor_u8(&in);
    uint8_t word_size = cursor_u8(&in);
    table->function_count = cursor_u64(&in);
    cursor_u64(&in); // the number of files
    table->text_start = cursor_u64(&in);
    table->names = read_part(&in);
    table->unit_files = read_part(&in);
    table->file_names = read_part(&in);
    table->value_tables = read_part(&in);
    table->functions = read_part(&in);
    return !in.failed && word_size == WORD_SIZE &&
           table->function_count < table->functions.size / INDEX_ENTRY_SIZE;
}

/**
 * Whether `module` is the runtime's moduledata, which starts with pointers to the table's header
 * and to its names. Only it leads to the inline trees, and to a table that has no section.
 */
static bool read_module(struct go_table *table, const struct elf_file *elf, struct bytes module)
{
    uint64_t header_address = word_at(module, 0);
    uint64_t names_offset = word_at(module, 1) - header_address;
    if (!header_address || !names_offset || names_offset > KIB)
        return false;
    struct bytes bytes = bytes_at(elf, header_address);
    if (!go_table_view(table, bytes) || table->names.data != bytes.data + names_offset)
        return false;
    table->text_start = word_at(module, MODULE_TEXT);
    table->function_data = bytes_at(
        elf, word_at(module, table->is_since_1_20 ? MODULE_GOFUNC_1_20 : MODULE_GOFUNC_1_18));
    return true;
}

bool go_table_init(struct go_table *table, struct elf_file *elf)
{
    size_t count;
    const struct elf_segment *segments = elf_file_segments(elf, &count);
    // Last first: the data segment follows the much larger one that is read-only after relocation.
    for (size_t index = count; index-- > 0;) {
        struct bytes data = bytes_at(elf, segments[index].address.value);
        for (size_t offset = -segments[index].address.value % WORD_SIZE;
             segments[index].writable && offset < data.size; offset += WORD_SIZE) {
            if (read_module(table, elf, (struct bytes){data.data + offset, data.size - offset}))
                return true;
        }
    }
    struct elf_section section;
    return elf_file_section(elf, ".gopclntab", &section) &&
           go_table_view(table, (struct bytes){section.data, section.size}) && table->text_start;
}

static uint64_t function_start(const struct go_table *table, size_t index)
{
    return table->text_start + u32_at(table->functions, index * INDEX_ENTRY_SIZE);
}

static struct function_record read_function(const struct go_table *table, size_t index)
{
    struct function_record record = {.function.start = function_start(table, index)};
    record.function.size = function_start(table, index + 1) - record.function.start;
    struct cursor in = cursor_at(
        table->functions, u32_at(table->functions, index * INDEX_ENTRY_SIZE + sizeof(uint32_t)));
    cursor_u32(&in); // entry
    record.function.name = string_at(table->names, cursor_u32(&in));
    cursor_take(&in, 3 * sizeof(uint32_t)); // arguments, deferreturn, stack sizes
    record.file_table = cursor_u32(&in);
    record.line_table = cursor_u32(&in);
    uint32_t pcdata_count = cursor_u32(&in);
    record.first_unit_file = cursor_u32(&in);
    record.start_line = table->is_since_1_20 ? cursor_u32(&in) : 0;
    cursor_take(&in, 3); // kind, flags, padding
    uint8_t funcdata_count = cursor_u8(&in);

    struct cursor pcdata = cursor_slice(&in, pcdata_count * sizeof(uint32_t));
    cursor_seek(&pcdata, PCDATA_INLINE_INDEX * sizeof(uint32_t));
    record.inline_table = cursor_u32(&pcdata);
    cursor_take(&in, FUNCDATA_INLINE_TREE * sizeof(uint32_t));
    record.inline_tree = funcdata_count > FUNCDATA_INLINE_TREE ? cursor_u32(&in) : NO_FUNCDATA;
    return record;
}

struct go_function go_table_function(const struct go_table *table, size_t index)
{
    return read_function(table, index).function;
}

/** The value at `offset` into a function, from pairs of deltas; -1 if there is none. */
static int32_t value_at(const struct go_table *table, uint32_t value_table, uint64_t offset)
{
    struct cursor in = cursor_at(table->value_tables, value_table);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; value_table && !in.failed;) {
        uint32_t zigzag = (uint32_t)cursor_uleb128(&in);
        if (zigzag == 0 && end != 0)
            break;
        value += -(zigzag & 1) ^ (zigzag >> 1);
        end += cursor_uleb128(&in) * table->instruction_size;
        if (offset < end)
            return (int32_t)value;
    }
    return -1;
}

static const char *file_at(const struct go_table *table, const struct function_record *record,
                           uint64_t offset)
{
    int32_t file = value_at(table, record->file_table, offset);
    if (file < 0)
        return "";
    uint64_t index = (uint64_t)record->first_unit_file + (uint64_t)file;
    return string_at(table->file_names, u32_at(table->unit_files, index * sizeof(uint32_t)));
}

static bool inlined_call_at(const struct go_table *table, const struct function_record *record,
                            uint64_t offset, struct inlined_call *call)
{
    int32_t index = value_at(table, record->inline_table, offset);
    if (index < 0 || record->inline_tree == NO_FUNCDATA)
        return false;
    uint64_t size = table->is_since_1_20 ? INLINED_CALL_SIZE_1_20 : INLINED_CALL_SIZE_1_18;
    struct cursor in =
        cursor_at(table->function_data, record->inline_tree + size * (uint64_t)index);
    // The function's kind; before 1.20 also its parent, and the file and line of the call.
    cursor_take(&in, (table->is_since_1_20 ? 1 : 3) * sizeof(uint32_t));
    call->name = cursor_u32(&in);
    call->parent_offset = cursor_u32(&in);
    call->start_line = table->is_since_1_20 ? cursor_u32(&in) : 0;
    // A name starts after the end of another. If not, moduledata has moved and these are not trees.
    return !in.failed && call->parent_offset < record->function.size && call->name > 0 &&
           call->name < table->names.size && table->names.data[call->name - 1] == '\0';
}

bool go_table_lookup(const struct go_table *table, uint64_t address, raw_frame_vec *frames,
                     struct go_function *function_out)
{
    size_t low = 0;
    for (size_t high = table->function_count; low + 1 < high;) {
        size_t middle = low + (high - low) / 2;
        *(function_start(table, middle) <= address ? &low : &high) = middle;
    }
    struct function_record record = read_function(table, low);
    uint64_t offset = address - record.function.start;
    if (!table->function_count || offset >= record.function.size || !*record.function.name)
        return false;

    for (int depth = 0;; depth++) {
        struct inlined_call call;
        bool is_inlined =
            depth < MAX_INLINE_DEPTH && inlined_call_at(table, &record, offset, &call);
        int32_t line = value_at(table, record.line_table, offset);
        const char *file = file_at(table, &record, offset);
        VEC_PUSH(frames,
                 (struct raw_frame){
                     .name = is_inlined ? string_at(table->names, call.name) : record.function.name,
                     .file = file,
                     .line = (uint32_t)MAX(line, 0),
                     .declaration_file = is_inlined ? file : file_at(table, &record, 0),
                     .declaration_line = is_inlined ? call.start_line : record.start_line,
                 });
        if (!is_inlined)
            break;
        offset = call.parent_offset;
    }
    *function_out = record.function;
    return true;
}
