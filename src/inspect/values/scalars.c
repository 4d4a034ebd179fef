#include "inspect/values/scalars.h"

#include "base/text.h"
#include "inspect/values/operand.h"
#include "inspect/values/strings.h"
#include "symbolize/die.h"

#include <float.h>
#include <limits.h>

#define WIDEST_BITS 128
#define WIDEST_DIGITS 39
#define DECIMAL 10

bool type_is_character(Dwarf_Die *type)
{
    uint64_t encoding = die_number(type, DW_AT_encoding, 0);
    return dwarf_tag(type) == DW_TAG_base_type && die_number(type, DW_AT_byte_size, 0) == 1 &&
           (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char ||
            encoding == DW_ATE_UTF);
}

static bool is_signed(Dwarf_Die *type)
{
    Dwarf_Die underlying;
    if (!dwarf_hasattr(type, DW_AT_encoding) && die_type(type, &underlying))
        type = &underlying;
    uint64_t encoding = die_number(type, DW_AT_encoding, DW_ATE_signed);
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static void append_integer(struct buffer *out, struct scalar value, bool has_sign)
{
    unsigned unused_bits = WIDEST_BITS - value.bit_count;
    unsigned __int128 magnitude = value.bits << unused_bits;
    if (has_sign && magnitude >> (WIDEST_BITS - 1)) {
        buffer_append_char(out, '-');
        magnitude = -magnitude;
    }
    magnitude >>= unused_bits;
    char digits[WIDEST_DIGITS];
    size_t start = sizeof(digits);
    do {
        digits[--start] = (char)('0' + magnitude % DECIMAL);
        magnitude /= DECIMAL;
    } while (magnitude);
    buffer_append(out, digits + start, sizeof(digits) - start);
}

/** With enough digits to tell it from every other value, as gdb does. */
static void append_float(struct buffer *out, Dwarf_Die *type, struct scalar value)
{
    union {
        unsigned __int128 bits;
        float single;
        double number;
        long double extended;
    } as = {value.bits};
    if (value.bit_count == sizeof(float) * CHAR_BIT)
        buffer_printf(out, "%.*g", FLT_DECIMAL_DIG, as.single);
    else if (value.bit_count == sizeof(double) * CHAR_BIT)
        buffer_printf(out, "%.*g", DBL_DECIMAL_DIG, as.number);
    else if (text_equal(die_text(type, DW_AT_name), "long double"))
        buffer_printf(out, "%.*Lg", LDBL_DECIMAL_DIG, as.extended);
    else
        buffer_append_text(out, "{...}");
}

static void append_enumerator(struct buffer *out, Dwarf_Die *type, struct scalar value)
{
    bool has_sign = is_signed(type);
    uint64_t wanted = extend_bits((uint64_t)value.bits, MIN(value.bit_count, 64), has_sign);
    DIE_EACH_CHILD (enumerator, type) {
        if (dwarf_tag(&enumerator) == DW_TAG_enumerator &&
            die_number(&enumerator, DW_AT_const_value, ~wanted) == wanted) {
            buffer_append_text(out, die_text(&enumerator, DW_AT_name));
            return;
        }
    }
    append_integer(out, value, has_sign);
}

void append_scalar(struct buffer *out, Dwarf_Die *type, struct scalar value)
{
    uint64_t encoding = die_number(type, DW_AT_encoding, 0);
    if (dwarf_tag(type) == DW_TAG_enumeration_type)
        append_enumerator(out, type, value);
    else if (encoding == DW_ATE_float)
        append_float(out, type, value);
    else if (encoding == DW_ATE_complex_float || encoding == DW_ATE_decimal_float ||
             encoding >= DW_ATE_lo_user)
        buffer_append_text(out, "{...}");
    else if (encoding == DW_ATE_boolean && value.bits <= 1)
        buffer_append_text(out, value.bits ? "true" : "false");
    else
        append_integer(out, value, is_signed(type));
    if (type_is_character(type)) {
        buffer_append_char(out, ' ');
        append_quoted_character(out, (uint8_t)value.bits);
    }
}
