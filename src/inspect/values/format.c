#include "inspect/values/format.h"

#include "inspect/values/scalars.h"
#include "inspect/values/strings.h"
#include "symbolize/die.h"

#include <inttypes.h>
#include <limits.h>

#define MAX_NESTING 4
#define MAX_ITEMS 16   // members or elements
#define MAX_LENGTH 400 // no item starts after this much text
#define MAX_DIMENSIONS MAX_NESTING
#define ELIDED "{...}"

/** A part of a variable, or of what it refers to. */
struct part {
    struct buffer *out;
    const struct object *object;
    uint64_t offset;
    int nesting;
};

static void append_typed(struct part part, Dwarf_Die *die);

static struct part part_inside(struct part part, uint64_t offset)
{
    part.offset += offset;
    part.nesting++;
    return part;
}

/** If the bytes cannot be had, appends why. */
static bool read_or_explain(struct part part, void *bytes, size_t size)
{
    const char *instead = object_read(part.object, part.offset, bytes, size);
    if (instead)
        buffer_append_text(part.out, instead);
    return !instead;
}

static void append_bits(struct part part, Dwarf_Die *type, uint64_t first_bit, uint64_t bit_count)
{
    const uint64_t widest = (uint64_t)SCALAR_MAX_BYTES * CHAR_BIT;
    part.offset += first_bit / CHAR_BIT;
    first_bit %= CHAR_BIT;
    if (bit_count == 0 || bit_count > widest - first_bit) {
        buffer_append_text(part.out, ELIDED);
        return;
    }
    unsigned __int128 bits = 0;
    if (!read_or_explain(part, &bits, (first_bit + bit_count + CHAR_BIT - 1) / CHAR_BIT))
        return;
    bits = bits << (widest - first_bit - bit_count) >> (widest - bit_count);
    append_scalar(part.out, type, (struct scalar){bits, (unsigned)bit_count});
}

static void append_pointer(struct part part, Dwarf_Die *type)
{
    uint64_t address;
    if (!read_or_explain(part, &address, sizeof(address)))
        return;
    buffer_printf(part.out, "0x%" PRIx64, address);
    Dwarf_Die target;
    if (address && die_type(type, &target) && type_is_character(&target)) {
        struct object text = object_at(part.object->memory, address);
        buffer_append_char(part.out, ' ');
        append_c_string(part.out, &text, 0, UINT64_MAX);
    }
}

static void append_reference(struct part part, Dwarf_Die *type)
{
    uint64_t address;
    if (!read_or_explain(part, &address, sizeof(address)))
        return;
    buffer_printf(part.out, "@0x%" PRIx64 ": ", address);
    struct object target = object_at(part.object->memory, address);
    append_typed((struct part){part.out, &target, 0, part.nesting + 1}, type);
}

/** Writes what goes before item `index` of a list. False if the rest is left out. */
static bool start_item(struct part part, uint64_t index)
{
    buffer_append_text(part.out, index ? ", " : "");
    if (index < MAX_ITEMS && part.out->size < MAX_LENGTH)
        return true;
    buffer_append_text(part.out, "...");
    return false;
}

static void append_bit_field(struct part part, Dwarf_Die *member, uint64_t bit_count)
{
    Dwarf_Die type;
    if (!die_type(member, &type))
        return;
    uint64_t first_bit = die_number(member, DW_AT_data_bit_offset, 0);
    if (dwarf_hasattr(member, DW_AT_bit_offset)) {
        // The older form counts from the highest bit of a unit of storage.
        uint64_t unit = die_number(member, DW_AT_byte_size, die_number(&type, DW_AT_byte_size, 0));
        first_bit = unit * CHAR_BIT - die_number(member, DW_AT_bit_offset, 0) - bit_count;
    }
    append_bits(part, &type, first_bit, bit_count);
}

static void append_member(struct part part, Dwarf_Die *member)
{
    Dwarf_Die base;
    const char *name = die_text(member, DW_AT_name);
    if (dwarf_tag(member) == DW_TAG_inheritance && die_type(member, &base))
        buffer_printf(part.out, "<%s> = ", die_text(&base, DW_AT_name));
    else if (*name)
        buffer_printf(part.out, "%s = ", name);
    // The place of a virtual base is computed, not stated.
    uint64_t offset = dwarf_hasattr(member, DW_AT_data_member_location)
                          ? die_number(member, DW_AT_data_member_location, UINT64_MAX)
                          : 0;
    uint64_t bit_count = die_number(member, DW_AT_bit_size, 0);
    if (offset == UINT64_MAX)
        buffer_append_text(part.out, ELIDED);
    else if (bit_count)
        append_bit_field(part_inside(part, offset), member, bit_count);
    else
        append_typed(part_inside(part, offset), member);
}

static void append_structure(struct part part, Dwarf_Die *type)
{
    if (append_library_string(part.out, type, part.object, part.offset))
        return;
    if (part.nesting >= MAX_NESTING || dwarf_hasattr(type, DW_AT_declaration)) {
        buffer_append_text(part.out, ELIDED);
        return;
    }
    buffer_append_char(part.out, '{');
    uint64_t count = 0;
    DIE_EACH_CHILD (member, type) {
        int tag = dwarf_tag(&member);
        bool is_stored = tag == DW_TAG_member || tag == DW_TAG_inheritance;
        if (tag == DW_TAG_variant_part && start_item(part, count++))
            buffer_append_text(part.out, "...");
        if (!is_stored || dwarf_hasattr(&member, DW_AT_declaration))
            continue;
        if (!start_item(part, count++))
            break;
        append_member(part, &member);
    }
    buffer_append_char(part.out, '}');
}

struct array_shape {
    Dwarf_Die *type;
    Dwarf_Die element;
    uint64_t element_size;
    uint64_t lengths[MAX_DIMENSIONS];
    size_t dimension_count;
};

/** False for an array whose length is not a constant. */
static bool read_shape(Dwarf_Die *type, struct array_shape *shape)
{
    shape->type = type;
    if (!die_type(type, &shape->element) ||
        dwarf_aggregate_size(&shape->element, &shape->element_size) != 0)
        return false;
    DIE_EACH_CHILD (range, type) {
        uint64_t last = die_number(&range, DW_AT_upper_bound, UINT64_MAX);
        uint64_t length = die_number(&range, DW_AT_count, last + 1);
        if (length == 0 || shape->dimension_count == MAX_DIMENSIONS)
            return false;
        shape->lengths[shape->dimension_count++] = length;
    }
    return shape->dimension_count;
}

static void append_dimension(struct part part, struct array_shape *shape, size_t dimension)
{
    bool is_last = dimension + 1 == shape->dimension_count;
    if (is_last && type_is_character(&shape->element)) {
        append_c_string(part.out, part.object, part.offset, shape->lengths[dimension]);
        return;
    }
    uint64_t stride = shape->element_size;
    for (size_t inner = dimension + 1; inner < shape->dimension_count; inner++)
        stride *= shape->lengths[inner];
    buffer_append_char(part.out, '{');
    for (uint64_t index = 0; index < shape->lengths[dimension] && start_item(part, index);
         index++) {
        if (is_last)
            append_typed(part_inside(part, index * stride), shape->type);
        else
            append_dimension(part_inside(part, index * stride), shape, dimension + 1);
    }
    buffer_append_char(part.out, '}');
}

static void append_array(struct part part, Dwarf_Die *type)
{
    struct array_shape shape = {0};
    if (read_shape(type, &shape))
        append_dimension(part, &shape, 0);
    else
        buffer_append_text(part.out, ELIDED);
}

/** Appends `part`, which has the type that `die` names. */
static void append_typed(struct part part, Dwarf_Die *die)
{
    Dwarf_Die type;
    switch (part.nesting <= MAX_NESTING && die_type(die, &type) ? dwarf_tag(&type) : 0) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        append_bits(part, &type, 0, die_number(&type, DW_AT_byte_size, 0) * CHAR_BIT);
        break;
    case DW_TAG_pointer_type:
    case DW_TAG_unspecified_type: // nullptr_t
        append_pointer(part, &type);
        break;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        append_reference(part, &type);
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        append_structure(part, &type);
        break;
    case DW_TAG_array_type:
        append_array(part, &type);
        break;
    default:
        buffer_append_text(part.out, ELIDED);
    }
}

void append_variable(struct buffer *out, Dwarf_Die *variable, const struct object *object)
{
    if (object_is_missing(object))
        buffer_append_text(out, VALUE_OPTIMIZED_OUT);
    else
        append_typed((struct part){out, object}, variable);
}
