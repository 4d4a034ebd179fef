#include "inspect/values/object.h"

#include <string.h>

struct object object_at(const struct target_memory *memory, uint64_t address)
{
    return (struct object){
        .memory = memory,
        .pieces = {{.kind = PIECE_IN_MEMORY, .size = UINT64_MAX, .address = address}},
        .piece_count = 1,
    };
}

struct piece piece_of_word(uint64_t value)
{
    struct piece piece = {.kind = PIECE_IN_BYTES, .size = sizeof(value)};
    memcpy(piece.bytes, &value, sizeof(value));
    return piece;
}

static const char *read_piece(const struct target_memory *memory, const struct piece *piece,
                              uint64_t offset, uint8_t *bytes, size_t size)
{
    if (piece->kind == PIECE_MISSING)
        return VALUE_OPTIMIZED_OUT;
    if (piece->kind == PIECE_IN_MEMORY)
        return memory->read(memory->context, piece->address + offset, bytes, size) == size
                   ? NULL
                   : VALUE_UNREADABLE;
    memcpy(bytes, (piece->kind == PIECE_IN_BYTES ? piece->bytes : piece->constant) + offset, size);
    return NULL;
}

const char *object_read(const struct object *object, uint64_t offset, void *bytes, size_t size)
{
    size_t done = 0;
    for (size_t index = 0; index < object->piece_count && done < size; index++) {
        const struct piece *piece = &object->pieces[index];
        if (offset >= piece->size) {
            offset -= piece->size;
            continue;
        }
        size_t part = MIN(size - done, piece->size - offset);
        const char *instead =
            read_piece(object->memory, piece, offset, (uint8_t *)bytes + done, part);
        if (instead)
            return instead;
        done += part;
        offset = 0;
    }
    return done == size ? NULL : VALUE_OPTIMIZED_OUT;
}

bool object_is_missing(const struct object *object)
{
    for (size_t index = 0; index < object->piece_count; index++) {
        if (object->pieces[index].kind != PIECE_MISSING)
            return false;
    }
    return true;
}
