#include "fleet/agent/cgroup_labels.h"

#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define POD_PREFIX "pod"

enum {
    CONTAINER_ID_LENGTH = 64,
    POD_ID_LENGTH = 36,        // a UUID
    STATIC_POD_ID_LENGTH = 32, // a hash
};

/** ID, docker-ID.scope, cri-containerd-ID.scope, crio-ID, SLICE:cri-containerd:ID and so on. */
static const char *container_id(const char *part, struct arena *text)
{
    for (const char *at = part; *at; at += *at != '\0') {
        size_t length = strspn(at, HEX_DIGITS);
        if (length == CONTAINER_ID_LENGTH && (at == part || strchr("-:", at[-1])))
            return arena_copy_text(text, at, length);
        at += length;
    }
    return NULL;
}

/** podUID, or kubepods-burstable-podUID.slice, in which systemd's driver writes '-' as '_'. */
static const char *pod_id(const char *part, struct arena *text)
{
    for (const char *at = part; (at = strstr(at, POD_PREFIX));) {
        at += strlen(POD_PREFIX);
        size_t length = strspn(at, HEX_DIGITS "-_");
        if (length != POD_ID_LENGTH && length != STATIC_POD_ID_LENGTH)
            continue;
        char *id = arena_copy_text(text, at, length);
        for (char *mark = id; (mark = strchr(mark, '_'));)
            *mark = '-';
        return id;
    }
    return NULL;
}

void cgroup_labels(const char *path, struct arena *text, label_vec *labels)
{
    for (char *rest = arena_copy_text(text, path, strlen(path)); rest;) {
        const char *part = strsep(&rest, "/");
        const char *container = container_id(part, text);
        const char *pod = pod_id(part, text);
        if (pod)
            labels_set(labels, LABEL_POD, pod);
        if (container)
            labels_set(labels, LABEL_CONTAINER, container);
        else if (text_ends_with(part, ".service") || text_ends_with(part, ".scope"))
            labels_set(labels, LABEL_UNIT, part);
    }
}
