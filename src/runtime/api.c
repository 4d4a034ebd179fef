#include "runtime/include/sonde.h"

#include "runtime/startup.h"
#include "runtime/system.h"
#include "runtime/writer.h"

#include <string.h>

static bool is_attached(void)
{
    runtime_start();
    writer_answer_doorbell();
    return writer_is_connected();
}

EXPORT int sonde_is_attached(void)
{
    return is_attached();
}

EXPORT void sonde_start(void)
{
    if (is_attached())
        writer_send_mark(CHANNEL_REGION_START);
}

EXPORT void sonde_stop(void)
{
    if (is_attached())
        writer_send_mark(CHANNEL_REGION_STOP);
}

EXPORT void sonde_set_label(const char *key, const char *value)
{
    if (!is_attached() || !key || !*key)
        return;
    if (!value)
        value = "";
    size_t key_length = strnlen(key, CHANNEL_MAX_LABEL);
    size_t value_length = strnlen(value, CHANNEL_MAX_LABEL);
    struct channel_label *label =
        writer_reserve(sizeof(*label) + key_length + 1 + value_length + 1, CHANNEL_LOST_OTHER);
    if (!label)
        return;
    memcpy(label->text, key, key_length);
    memcpy(label->text + key_length + 1, value, value_length);
    channel_commit(&label->record, CHANNEL_LABEL);
}
