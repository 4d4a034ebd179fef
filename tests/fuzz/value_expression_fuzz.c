/* The input is the location of a variable, in a unit that has three base types to refer to. */
#include "fuzz.h"

#include "base/buffer.h"
#include "inspect/values/expression.h"
#include "symbolize/dwarf_view.h"
#include "target_state.h"

#include <dwarf.h>

#define VARIABLE_OFFSET 21

// clang-format off
static const uint8_t abbreviations[] = {
    1, DW_TAG_compile_unit, DW_CHILDREN_yes, 0, 0,
    2, DW_TAG_base_type, DW_CHILDREN_no, DW_AT_byte_size, DW_FORM_data1, DW_AT_encoding, DW_FORM_data1, 0, 0,
    3, DW_TAG_variable, DW_CHILDREN_no, DW_AT_location, DW_FORM_exprloc, 0, 0,
    0,
};
static const uint8_t unit_start[VARIABLE_OFFSET + 1] = {
    0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8, // length, version, abbreviations, size of an address
    1,
    2, 4, DW_ATE_signed,
    2, 8, DW_ATE_float,
    2, 1, DW_ATE_unsigned,
    3,
};
// clang-format on

static bool frame_base(const struct expression_frame *self, uint64_t *base)
{
    *base = self->frame->cfa;
    return true;
}

static bool entry_value(const struct expression_frame *self, uint64_t number, uint64_t *value)
{
    (void)self;
    *value = number;
    return number % 2;
}

static void evaluate(const struct expression *expression)
{
    struct value_frame frame = made_up_frame(0x1000);
    struct expression_frame context = {&frame, &made_up_memory, frame_base, entry_value};
    struct object object = expression_locate(expression, &context);
    uint8_t bytes[24];
    for (size_t offset = 0; offset < 64; offset += 5)
        object_read(&object, offset, bytes, offset % sizeof(bytes));
    uint64_t value;
    expression_compute(expression, &context, &value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_deinit) struct buffer unit = {0};
    buffer_append(&unit, unit_start, sizeof(unit_start));
    buffer_append_uleb128(&unit, size);
    buffer_append(&unit, data, size);
    buffer_append_char(&unit, 0);
    uint32_t length = (uint32_t)(unit.size - sizeof(length));
    memcpy(unit.data, &length, sizeof(length));

    elf_version(EV_CURRENT);
    CLEANUP(dwarf_view_deinit) struct dwarf_view view = {0};
    view.sections[DEBUG_INFO] = (struct bytes){(const uint8_t *)unit.data, unit.size};
    view.sections[DEBUG_ABBREV] = (struct bytes){abbreviations, sizeof(abbreviations)};
    Dwarf_Die variable;
    struct expression location;
    if (!dwarf_view_open(&view) || !dwarf_offdie(view.dwarf, VARIABLE_OFFSET, &variable) ||
        !dwarf_attr(&variable, DW_AT_location, &location.attribute))
        abort();
    if (dwarf_getlocation(&location.attribute, &location.operations, &location.count) == 0)
        evaluate(&location);
    return 0;
}
