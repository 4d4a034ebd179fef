#include "unwind/go_table.h"

#include "unwind/step_x86_64.h"

static const uint32_t MAGIC_GO_1_18 = 0xfffffff0;
static const uint32_t MAGIC_GO_1_20 = 0xfffffff1;

enum {
    /* Offsets in the table's header, runtime.pcHeader. */
    HEADER_FUNCTION_COUNT = 8,
    HEADER_TEXT_START = 24,
    HEADER_NAMES = 32,
    HEADER_VALUE_TABLES = 56,
    HEADER_FUNCTION_LIST = 64,
    /* The list holds pairs of 32-bit offsets: of the code, and of the record. */
    LIST_PAIR_SIZE = 8,
    LIST_RECORD = 4,
    /* Offsets in a function's record, runtime._func. */
    RECORD_NAME = 4,
    RECORD_FRAME_SIZES = 16,
    RECORD_FLAGS_GO_1_18 = 37,
    RECORD_FLAGS_GO_1_20 = 41,

    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
};

static uint64_t read_at(const struct unwind_bytes *table, uint64_t offset, size_t size)
{
    struct cfi_reader in = cfi_reader_at(table, offset);
    return cfi_unsigned(&in, size);
}

/* How many of the list's `count` pairs start at or before `code_offset`. */
static uint64_t count_up_to(const struct unwind_bytes *table, uint64_t list, uint64_t count,
                            uint64_t code_offset)
{
    uint64_t low = 0;
    while (low < count) {
        uint64_t middle = low + (count - low) / 2;
        if (read_at(table, list + middle * LIST_PAIR_SIZE, 4) <= code_offset)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/*
 * The scheduler runs below mcall, whose frame pointer still leads to the goroutine that it has set
 * aside. That is no caller: by now it may have ended, or be running on another thread.
 */
static bool enters_scheduler(const struct unwind_bytes *table, uint64_t record)
{
    static const char name[] = "runtime.mcall";
    uint64_t at = read_at(table, HEADER_NAMES, 8) + read_at(table, record + RECORD_NAME, 4);
    for (size_t i = 0; i < sizeof(name); i++) {
        if (read_at(table, at + i, 1) != (uint8_t)name[i])
            return false;
    }
    return true;
}

bool go_function_find(const struct unwind_sections *sections, uint64_t address,
                      struct go_function *function)
{
    const struct unwind_bytes *table = &sections->gopclntab;
    function->end = UINT64_MAX;
    uint64_t magic = read_at(table, 0, 4);
    uint64_t count = read_at(table, HEADER_FUNCTION_COUNT, 8);
    if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || count > table->size)
        return false;
    uint64_t text = read_at(table, HEADER_TEXT_START, 8);
    if (text == 0) /* left to a relocation */
        text = sections->text_address;

    /* One more pair ends the list. */
    uint64_t list = read_at(table, HEADER_FUNCTION_LIST, 8);
    uint64_t next = address < text ? 0 : count_up_to(table, list, count + 1, address - text);
    uint64_t end = text + read_at(table, list + next * LIST_PAIR_SIZE, 4);
    if (next > count || end <= address)
        return false;
    function->end = end;
    if (next == 0)
        return false;

    uint64_t pair = list + (next - 1) * LIST_PAIR_SIZE;
    uint64_t record = list + read_at(table, pair + LIST_RECORD, 4);
    uint64_t frame_sizes = read_at(table, record + RECORD_FRAME_SIZES, 4);
    uint64_t flags = magic == MAGIC_GO_1_18 ? RECORD_FLAGS_GO_1_18 : RECORD_FLAGS_GO_1_20;
    function->start = text + read_at(table, pair, 4);
    function->flags = (uint8_t)read_at(table, record + flags, 1);
    if (function->flags & FLAG_WRITES_SP && enters_scheduler(table, record))
        function->flags |= FLAG_TOP_FRAME;
    function->frame_sizes =
        cfi_reader_at(table, read_at(table, HEADER_VALUE_TABLES, 8) + frame_sizes);
    return frame_sizes != 0;
}

static struct unwind_rule rule_for(uint8_t flags, uint64_t frame_size)
{
    if (flags & FLAG_TOP_FRAME)
        return (struct unwind_rule){.kind = UNWIND_RULE_ROOT};
    /* A function that switches stacks without a frame of its own is where the new stack begins. */
    if (flags & FLAG_WRITES_SP)
        return (struct unwind_rule){.kind =
                                        frame_size ? UNWIND_RULE_STACK_SWITCH : UNWIND_RULE_ROOT};
    if (frame_size > INT32_MAX - UNWIND_WORD)
        return (struct unwind_rule){.kind = UNWIND_RULE_UNCOVERED};
    return (struct unwind_rule){
        .kind = UNWIND_RULE_SP,
        .cfa_offset = (int32_t)frame_size + UNWIND_WORD,
        .fp_offset = (int16_t)(frame_size ? -UNWIND_FRAME_RECORD_SIZE : 0),
    };
}

void go_function_rows(const struct go_function *function, uint64_t start, uint64_t end,
                      unwind_row_fn *emit, void *context)
{
    /* Pairs of varints: the change of the value, in zigzag form, and the bytes it holds for. */
    struct cfi_reader in = function->frame_sizes;
    uint64_t frame_size = UINT64_MAX;
    uint64_t position = function->start;
    while (position < end) {
        uint64_t change = cfi_uleb(&in);
        uint64_t length = cfi_uleb(&in);
        if (in.failed || change == 0 || length == 0 || length > function->end - position)
            break;
        frame_size += change & 1 ? ~(change >> 1) : change >> 1;
        if (position + length > start)
            emit(context, position > start ? position : start,
                 rule_for(function->flags, frame_size));
        position += length;
    }
    if (position < end)
        emit(context, position > start ? position : start,
             (struct unwind_rule){.kind = UNWIND_RULE_UNCOVERED});
}
