#include "unwind/entry.h"

#include <dwarf.h>

enum {
    ENCODING_FORMAT_MASK = 0x0f,
    ENCODING_BASE_MASK = 0xf0,
    MAX_AUGMENTATION = 8,
    VERSION_WITH_ADDRESS_SIZE = 4,
};

static uint64_t read_encoded_number(struct cfi_reader *in, uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cfi_unsigned(in, 8);
    case DW_EH_PE_udata4:
        return cfi_unsigned(in, 4);
    case DW_EH_PE_udata2:
        return cfi_unsigned(in, 2);
    case DW_EH_PE_sdata4:
        return (uint64_t)cfi_signed(in, 4);
    case DW_EH_PE_sdata2:
        return (uint64_t)cfi_signed(in, 2);
    case DW_EH_PE_uleb128:
        return cfi_uleb(in);
    case DW_EH_PE_sleb128:
        return cfi_sleb(in);
    default:
        in->failed = true;
        return 0;
    }
}

uint64_t cfi_pointer(struct cfi_reader *in, uint8_t encoding)
{
    uint64_t here = in->section->address + in->offset;
    uint64_t value = read_encoded_number(in, encoding);
    switch (encoding & ENCODING_BASE_MASK) {
    case DW_EH_PE_absptr:
        return value;
    case DW_EH_PE_pcrel:
        return here + value;
    default:
        in->failed = true;
        return 0;
    }
}

/* Reads an entry's length, and returns a reader of its body. */
static struct cfi_reader take_body(struct cfi_reader *in, bool *is_64_bit)
{
    uint64_t length = cfi_unsigned(in, 4);
    *is_64_bit = length == UINT32_MAX;
    if (*is_64_bit)
        length = cfi_unsigned(in, 8);
    return cfi_take(in, length);
}

bool cfi_entry_skip(const struct unwind_bytes *section, uint64_t *offset)
{
    struct cfi_reader in = cfi_reader_at(section, *offset);
    bool is_64_bit;
    take_body(&in, &is_64_bit);
    *offset = in.offset;
    return !cfi_at_end(&in);
}

/* Returns a reader of the body of an entry, and the offset of its common entry if it has one. */
static struct cfi_reader open_entry(const struct unwind_bytes *section, bool is_debug_frame,
                                    uint64_t offset, uint64_t *common_offset, bool *is_common)
{
    struct cfi_reader in = cfi_reader_at(section, offset);
    bool is_64_bit;
    struct cfi_reader body = take_body(&in, &is_64_bit);
    size_t id_offset = body.offset;
    bool is_wide = is_64_bit && is_debug_frame;
    uint64_t id = cfi_unsigned(&body, is_wide ? 8 : 4);
    if (is_debug_frame) {
        *is_common = id == (is_wide ? UINT64_MAX : UINT32_MAX);
        *common_offset = id;
    } else {
        *is_common = id == 0;
        *common_offset = id_offset - id;
    }
    return body;
}

static bool read_augmentation_string(struct cfi_reader *in, char letters[MAX_AUGMENTATION])
{
    for (size_t i = 0; i < MAX_AUGMENTATION; i++) {
        letters[i] = (char)cfi_byte(in);
        if (!letters[i])
            return i == 0 || letters[0] == 'z';
    }
    return false;
}

static bool read_augmentation_data(struct cfi_reader data, const char *letters,
                                   struct cfi_entry *entry)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->pointer_encoding = cfi_byte(&data);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters == 'L')
            cfi_byte(&data);
        else if (*letters == 'P')
            read_encoded_number(&data, cfi_byte(&data));
        else
            break; /* The data has a length, so what is unknown can be left unread. */
    }
    return !data.failed;
}

static bool parse_common(struct cfi_reader in, struct cfi_entry *entry, bool *has_data)
{
    uint8_t version = cfi_byte(&in);
    char letters[MAX_AUGMENTATION];
    if (!read_augmentation_string(&in, letters))
        return false;
    if (version >= VERSION_WITH_ADDRESS_SIZE) {
        uint8_t address_size = cfi_byte(&in);
        uint8_t segment_size = cfi_byte(&in);
        if (address_size != sizeof(uint64_t) || segment_size != 0)
            return false;
    }
    entry->code_alignment = cfi_uleb(&in);
    entry->data_alignment = cfi_sleb(&in);
    entry->return_column = version == 1 ? cfi_byte(&in) : cfi_uleb(&in);
    entry->pointer_encoding = DW_EH_PE_absptr;
    entry->is_signal_frame = false;
    *has_data = letters[0] == 'z';
    if (*has_data && !read_augmentation_data(cfi_take(&in, cfi_uleb(&in)), letters + 1, entry))
        return false;
    entry->initial_instructions = in;
    return !in.failed;
}

bool cfi_entry_parse(const struct unwind_bytes *section, bool is_debug_frame, uint64_t offset,
                     struct cfi_entry *entry)
{
    uint64_t common_offset;
    bool is_common;
    struct cfi_reader in = open_entry(section, is_debug_frame, offset, &common_offset, &is_common);
    if (in.failed || is_common)
        return false;
    struct cfi_reader common =
        open_entry(section, is_debug_frame, common_offset, &common_offset, &is_common);
    bool has_data;
    if (!is_common || !parse_common(common, entry, &has_data))
        return false;

    entry->start = cfi_pointer(&in, entry->pointer_encoding);
    entry->end = entry->start + read_encoded_number(&in, entry->pointer_encoding);
    if (has_data)
        cfi_skip(&in, cfi_uleb(&in));
    entry->instructions = in;
    return !in.failed && entry->start < entry->end;
}
