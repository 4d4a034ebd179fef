#include "record/derived_frames.h"

#include "binary/frame_analysis.h"
#include "unwind/regs_x86_64.h"

#include <dwarf.h>
#include <elf.h>

#define WORD 8
#define MIN_GAP_SIZE 16             // less is padding
#define MAX_ANALYSED_SIZE (4 * MIB) // about a second's work
#define MAX_CODE_PER_UNWIND_BYTE 50 // compilers write one for every 5 to 10
#define START_UP_UNWIND_SIZE 160    // what _start and the stubs bring to any program
#define MUSL_START "\x48\x31\xed"   // xor %rbp, %rbp; others clear %ebp

struct gap_finder {
    analysed_code code;
    const struct elf_file *elf;
    uint64_t gap_start; // 0 outside a gap
    uint64_t size_left;
    uint64_t longest_gap;
};

bool derived_frames_are_needed(struct elf_file *elf, const struct unwind_sections *sections)
{
    struct elf_section text;
    struct elf_section start;
    if (elf_file_machine(elf) != EM_X86_64 || sections->gopclntab.size || elf_file_is_go(elf) ||
        !elf_file_section(elf, ".text", &text))
        return false;
    if (sections->eh_frame.size + sections->debug_frame.size <
        START_UP_UNWIND_SIZE + text.size / MAX_CODE_PER_UNWIND_BYTE)
        return true;
    return elf_file_bytes_at(elf, elf_file_entry(elf), &start) &&
           start.size >= strlen(MUSL_START) &&
           memcmp(start.data, MUSL_START, strlen(MUSL_START)) == 0;
}

static void note_row(void *context, uint64_t address, struct unwind_rule rule)
{
    struct gap_finder *finder = context;
    if (rule.kind == UNWIND_RULE_UNCOVERED) {
        finder->gap_start = finder->gap_start ?: address;
        return;
    }
    uint64_t size = MIN(address - finder->gap_start, finder->size_left);
    if (finder->gap_start && size >= MIN_GAP_SIZE && size <= finder->longest_gap) {
        frame_analysis_add(&finder->code, finder->elf, (struct elf_addr){finder->gap_start}, size);
        finder->size_left -= size;
    }
    finder->gap_start = 0;
}

#define APPEND_BYTES(out, ...) \
    buffer_append(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/** Starts an entry that refers to `common`, and returns where. */
static size_t open_entry(struct buffer *section, uint32_t common)
{
    size_t start = section->size;
    uint32_t header[] = {0, common};
    buffer_append(section, header, sizeof(header));
    return start;
}

static void close_entry(struct buffer *section, size_t start)
{
    uint32_t length = (uint32_t)(section->size - start - sizeof(length));
    memcpy(section->data + start, &length, sizeof(length));
}

static void append_common_entry(struct buffer *section)
{
    enum {
        VERSION = 1,
        MINUS_WORD = 0x78
    };
    size_t start = open_entry(section, DW_CIE_ID_32);
    APPEND_BYTES(section, VERSION, '\0', 1, MINUS_WORD, UNWIND_REG_PC);
    APPEND_BYTES(section, DW_CFA_def_cfa, UNWIND_REG_SP, WORD, DW_CFA_offset | UNWIND_REG_PC, 1);
    // Where these are saved is not worked out, so callers' variables in them are lost.
    for (unsigned number = 0; number < UNWIND_REG_COUNT; number++) {
        if (UNWIND_CALLEE_SAVED_REGS >> number & 1 && number != UNWIND_REG_FP)
            APPEND_BYTES(section, DW_CFA_undefined, (uint8_t)number);
    }
    close_entry(section, start);
}

static void append_state(struct buffer *section, struct frame_state state)
{
    if (state.kind == FRAME_ROOT) {
        APPEND_BYTES(section, DW_CFA_undefined, UNWIND_REG_PC);
        return;
    }
    APPEND_BYTES(section, DW_CFA_def_cfa,
                 state.kind == FRAME_BY_FRAME_POINTER ? UNWIND_REG_FP : UNWIND_REG_SP);
    buffer_append_uleb128(section, (uint64_t)state.size);
    APPEND_BYTES(section,
                 (state.frame_pointer_slot ? DW_CFA_offset : DW_CFA_restore) | UNWIND_REG_FP);
    if (state.frame_pointer_slot)
        buffer_append_uleb128(section, (uint64_t)state.frame_pointer_slot / WORD);
}

static bool is_described(const struct analysed_instruction *at)
{
    return at->state.kind != FRAME_UNKNOWN && at->state.kind != FRAME_OF_SIGNAL;
}

/** The last instruction that shares an entry with `first`. Padding is never run, or is known. */
static const struct analysed_instruction *last_in_entry(const analysed_code *code,
                                                        const struct analysed_instruction *first)
{
    const struct analysed_instruction *last = first;
    for (const struct analysed_instruction *at = first + 1; at <= &VEC_LAST(code); at++) {
        if (at->address != at[-1].address + at[-1].size || at->starts_function)
            break;
        if (at->effect.role == ROLE_PADDING)
            continue;
        if (!is_described(at) ||
            (at->state.kind == FRAME_ROOT) != (first->state.kind == FRAME_ROOT))
            break;
        last = at;
    }
    return last;
}

static void append_entry(struct buffer *section, uint32_t common,
                         const struct analysed_instruction *first,
                         const struct analysed_instruction *last)
{
    size_t start = open_entry(section, common);
    uint64_t range[] = {first->address, last->address + last->size - first->address};
    buffer_append(section, range, sizeof(range));
    append_state(section, first->state);
    for (const struct analysed_instruction *stated = first, *at = first; at <= last; at++) {
        if (!is_described(at) || memcmp(&at->state, &stated->state, sizeof(at->state)) == 0)
            continue;
        uint32_t distance = (uint32_t)(at->address - stated->address);
        APPEND_BYTES(section, DW_CFA_advance_loc4);
        buffer_append(section, &distance, sizeof(distance));
        append_state(section, at->state);
        stated = at;
    }
    close_entry(section, start);
}

void derived_frames_append(struct buffer *section, struct elf_file *elf,
                           const struct unwind_table *table, uint64_t longest_gap)
{
    struct elf_section text;
    if (!elf_file_section(elf, ".text", &text))
        return;
    struct gap_finder finder = {
        .elf = elf, .size_left = MAX_ANALYSED_SIZE, .longest_gap = longest_gap};
    uint64_t end = text.address.value + text.size;
    unwind_table_rows(table, text.address.value, end, note_row, &finder);
    note_row(&finder, end, (struct unwind_rule){.kind = UNWIND_RULE_ROOT});
    frame_analysis_run(&finder.code, elf);

    uint32_t common = (uint32_t)section->size;
    append_common_entry(section);
    for (size_t index = 0; index < finder.code.count; index++) {
        const struct analysed_instruction *first = &finder.code.items[index];
        if (!is_described(first) || first->effect.role == ROLE_PADDING)
            continue;
        const struct analysed_instruction *last = last_in_entry(&finder.code, first);
        append_entry(section, common, first, last);
        index += (size_t)(last - first);
    }
    vec_deinit(&finder.code);
}
