#include "symbolize/line_program.h"

#include <dwarf.h>

#define MD5_SIZE 16
#define LAST_OPCODE 255

struct header_reader {
    struct cursor in;
    const struct line_sections *sections;
    size_t offset_size;
};

struct field {
    const char *text;
    uint64_t number;
};

struct machine {
    const struct line_program *program;
    struct cursor in;
    struct line_row row;
    VEC(struct line_row) sequence;
};

static const char *string_at(struct bytes section, uint64_t offset)
{
    struct cursor in = cursor_over(section.data, section.size);
    cursor_seek(&in, offset);
    return cursor_string(&in);
}

static struct field read_field(struct header_reader *reader, uint64_t form)
{
    struct cursor *in = &reader->in;
    const struct line_sections *sections = reader->sections;
    switch (form) {
    case DW_FORM_string:
        return (struct field){cursor_string(in)};
    case DW_FORM_line_strp:
        return (struct field){
            string_at(sections->line_strings, cursor_uint(in, reader->offset_size))};
    case DW_FORM_strp:
        return (struct field){string_at(sections->strings, cursor_uint(in, reader->offset_size))};
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return (struct field){
            string_at(sections->supplement_strings, cursor_uint(in, reader->offset_size))};
    case DW_FORM_udata:
        return (struct field){"", cursor_uleb128(in)};
    case DW_FORM_data1:
        return (struct field){"", cursor_u8(in)};
    case DW_FORM_data2:
        return (struct field){"", cursor_u16(in)};
    case DW_FORM_data4:
        return (struct field){"", cursor_u32(in)};
    case DW_FORM_data8:
        return (struct field){"", cursor_u64(in)};
    case DW_FORM_data16:
        cursor_take(in, MD5_SIZE);
        break;
    case DW_FORM_block:
        cursor_take(in, cursor_uleb128(in));
        break;
    default:
        cursor_fail(in);
    }
    return (struct field){""};
}

/** A DWARF 5 table of directories or files, which first describes its own columns. */
static void read_described_table(struct header_reader *reader, struct line_program *program,
                                 bool holds_files)
{
    uint8_t column_count = cursor_u8(&reader->in);
    struct cursor first_column = reader->in;
    for (unsigned number = 0; number < 2U * column_count; number++)
        cursor_uleb128(&reader->in);
    uint64_t count = cursor_uleb128(&reader->in);
    for (; count > 0 && column_count > 0 && !reader->in.failed; count--) {
        struct cursor columns = first_column;
        struct line_file entry = {.name = ""};
        for (unsigned column = 0; column < column_count; column++) {
            uint64_t content = cursor_uleb128(&columns);
            struct field field = read_field(reader, cursor_uleb128(&columns));
            if (content == DW_LNCT_path)
                entry.name = field.text;
            else if (content == DW_LNCT_directory_index)
                entry.directory = field.number;
        }
        if (holds_files)
            VEC_PUSH(&program->files, entry);
        else
            VEC_PUSH(&program->directories, entry.name);
    }
}

/** Before DWARF 5, both tables count from 1 and end with an empty name. */
static void read_fixed_tables(struct cursor *in, struct line_program *program)
{
    VEC_PUSH(&program->directories, program->unit_directory);
    for (const char *name; *(name = cursor_string(in));)
        VEC_PUSH(&program->directories, name);
    VEC_PUSH(&program->files, (struct line_file){.name = ""});
    for (const char *name; *(name = cursor_string(in));) {
        VEC_PUSH(&program->files, (struct line_file){name, cursor_uleb128(in)});
        cursor_uleb128(in); // time
        cursor_uleb128(in); // size
    }
}

void line_program_init(struct line_program *program, const struct line_sections *sections,
                       uint64_t offset, const char *unit_directory)
{
    *program = (struct line_program){.unit_directory = unit_directory};
    struct cursor section = cursor_over(sections->line.data, sections->line.size);
    cursor_seek(&section, offset);
    uint64_t length = cursor_u32(&section);
    size_t offset_size = length == DWARF3_LENGTH_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    struct cursor unit =
        cursor_slice(&section, length == DWARF3_LENGTH_64_BIT ? cursor_u64(&section) : length);
    uint16_t version = cursor_u16(&unit);
    if (version >= 5)
        cursor_u16(&unit); // the sizes of addresses and segments
    uint64_t header_size = cursor_uint(&unit, offset_size);
    struct header_reader reader = {cursor_slice(&unit, header_size), sections, offset_size};

    struct cursor *in = &reader.in;
    program->instruction_size = cursor_u8(in);
    if (version >= 4)
        cursor_u8(in); // operations per instruction, for VLIW machines
    cursor_u8(in);     // whether rows start as statements
    program->line_base = (int8_t)cursor_u8(in);
    program->line_range = cursor_u8(in);
    program->opcode_base = cursor_u8(in);
    program->operand_counts = cursor_take(in, (uint8_t)(program->opcode_base - 1));
    if (version >= 5) {
        read_described_table(&reader, program, false);
        read_described_table(&reader, program, true);
    } else {
        read_fixed_tables(in, program);
    }
    if (!in->failed && version >= 2 && version <= 5 && program->line_range)
        program->opcodes = unit;
}

void line_program_deinit(struct line_program *program)
{
    vec_deinit(&program->directories);
    vec_deinit(&program->files);
}

/** Removes the last component, unless there is none that ".." could cancel. */
static bool leave_directory(struct buffer *path)
{
    const char *text = buffer_text(path);
    const char *slash = strrchr(text, '/');
    const char *last = slash ? slash + 1 : text;
    if (!*last || strcmp(last, "..") == 0)
        return false;
    path->size = slash == text ? 1 : (size_t)(slash ? slash - text : 0);
    return true;
}

// Units reach one header by different routes. It must come out as one file.
static void follow_path(struct buffer *path, const char *route)
{
    if (*route == '/') {
        path->size = 0;
        buffer_append_char(path, '/');
    }
    for (size_t length; *(route += strspn(route, "/")); route += length) {
        length = strcspn(route, "/");
        bool only_dots = strspn(route, ".") == length;
        if (only_dots && (length == 1 || (length == 2 && leave_directory(path))))
            continue;
        if (path->size && path->data[path->size - 1] != '/')
            buffer_append_char(path, '/');
        buffer_append(path, route, length);
    }
}

void line_program_path(const struct line_program *program, uint64_t file, struct buffer *path)
{
    path->size = 0;
    if (file >= program->files.count || !*program->files.items[file].name)
        return;
    struct line_file entry = program->files.items[file];
    if (entry.directory != 0 || !program->directories.count || !*program->directories.items[0])
        follow_path(path, program->unit_directory);
    if (entry.directory < program->directories.count)
        follow_path(path, program->directories.items[entry.directory]);
    follow_path(path, entry.name);
}

static void emit_row(struct machine *machine)
{
    VEC_PUSH(&machine->sequence, machine->row);
    machine->row.discriminator = 0;
}

static void advance(struct machine *machine, uint64_t instructions)
{
    machine->row.address += instructions * machine->program->instruction_size;
}

static void run_standard_opcode(struct machine *machine, uint8_t opcode)
{
    const struct line_program *program = machine->program;
    struct cursor *in = &machine->in;
    switch (opcode) {
    case DW_LNS_copy:
        emit_row(machine);
        break;
    case DW_LNS_advance_pc:
        advance(machine, cursor_uleb128(in));
        break;
    case DW_LNS_advance_line:
        machine->row.line += (uint32_t)cursor_sleb128(in);
        break;
    case DW_LNS_set_file:
        machine->row.file = (uint32_t)cursor_uleb128(in);
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (uint64_t)(LAST_OPCODE - program->opcode_base) / program->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += cursor_u16(in);
        break;
    default:
        for (uint8_t left = program->operand_counts[opcode - 1]; left > 0; left--)
            cursor_uleb128(in);
    }
}

/** Returns true at the end of a sequence. */
static bool run_extended_opcode(struct machine *machine)
{
    struct cursor operation = cursor_slice(&machine->in, cursor_uleb128(&machine->in));
    uint8_t opcode = cursor_u8(&operation);
    if (opcode == DW_LNE_set_address)
        machine->row.address = cursor_uint(&operation, cursor_left(&operation));
    else if (opcode == DW_LNE_set_discriminator)
        machine->row.discriminator = (uint32_t)cursor_uleb128(&operation);
    return opcode == DW_LNE_end_sequence;
}

void line_program_run(const struct line_program *program, line_sequence_visitor *visit,
                      void *context)
{
    const struct line_row first_row = {.file = 1, .line = 1};
    struct machine machine = {program, program->opcodes, first_row};
    while (cursor_left(&machine.in)) {
        uint8_t opcode = cursor_u8(&machine.in);
        if (opcode >= program->opcode_base) {
            unsigned step = opcode - program->opcode_base;
            advance(&machine, step / program->line_range);
            machine.row.line += (uint32_t)program->line_base + step % program->line_range;
            emit_row(&machine);
        } else if (opcode != 0) {
            run_standard_opcode(&machine, opcode);
        } else if (run_extended_opcode(&machine)) {
            emit_row(&machine);
            visit(context, machine.sequence.items, machine.sequence.count);
            machine.sequence.count = 0;
            machine.row = first_row;
        }
    }
    vec_deinit(&machine.sequence);
}
