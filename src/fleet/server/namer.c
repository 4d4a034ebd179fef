#include "fleet/server/namer.h"

#include <fts.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "fleet/pause.h"
#include "profile/facts.h"
#include "profile/sonde_file.h"
#include "record/naming.h"

/** What was learnt of one state of one file. */
struct debug_file {
    uint64_t stamp; // of its path, size and time of change
    char *path;
    char *build_id; // "" if it is no ELF file
    int worth;
};

typedef VEC(struct debug_file) debug_file_vec;

/** Downloading or reading a debug file cannot be interrupted, so a thread of its own does it. */
struct namer {
    struct debug_options options;
    debug_file_vec files; // the thread's
    struct pause pause;   // its lock guards the rest
    pthread_t thread;
    bool has_thread;
    struct profile *profile; // the one that has the turn, or NULL
    bool is_named;
    bool is_abandoned; // its query has ended, so the thread frees it
};

static void forget_files(debug_file_vec *files)
{
    VEC_EACH (file, files) {
        free(file->path);
        free(file->build_id);
    }
    vec_deinit(files);
}

struct namer *namer_create(const struct debug_options *options)
{
    struct namer *namer = xmalloc(sizeof(*namer));
    *namer = (struct namer){*options};
    pause_init(&namer->pause);
    namer->options.on_download = NULL;
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    if (namer->has_thread)
        pthread_join(namer->thread, NULL);
    forget_files(&namer->files);
    free(namer);
}

static uint64_t stamp_of(const FTSENT *entry)
{
    const struct stat *status = entry->fts_statp;
    uint64_t changed_ns =
        (uint64_t)status->st_ctim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_ctim.tv_nsec;
    return hash_pair(hash_bytes(entry->fts_path, strlen(entry->fts_path)),
                     hash_pair((uint64_t)status->st_size, changed_ns));
}

static struct debug_file inspect(const char *path, uint64_t stamp)
{
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = NULL;
    error_destroy(elf_file_open(path, &elf));
    struct debug_file file = {stamp, xstrdup(path), xstrdup(elf ? elf_file_build_id(elf) : "")};
    if (elf)
        file.worth =
            2 * elf_file_has_section(elf, ".debug_info") + elf_file_has_section(elf, ".symtab");
    return file;
}

/** Looks through the debug directories, opening only the files that are new or have changed. */
static void refresh_files(struct namer *namer)
{
    CLEANUP(forget_files) debug_file_vec before = namer->files;
    namer->files = (debug_file_vec){0};
    CLEANUP(map_deinit) struct map positions = {0};
    for (size_t i = 0; i < before.count; i++)
        *map_slot(&positions, before.items[i].stamp) = i;

    CLEANUP(free_p) char **roots = xcalloc(namer->options.directory_count + 1, sizeof(*roots));
    for (size_t i = 0; i < namer->options.directory_count; i++)
        roots[i] = (char *)namer->options.directories[i];
    FTS *tree = *roots ? fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL) : NULL;
    if (!tree)
        return;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (text_equal(entry->fts_name, ".build-id")) // found there without a search
            fts_set(tree, entry, FTS_SKIP);
        if (entry->fts_info != FTS_F)
            continue;
        uint64_t stamp = stamp_of(entry);
        const uint64_t *position = map_find(&positions, stamp);
        if (position) {
            VEC_PUSH(&namer->files, before.items[*position]);
            before.items[*position] = (struct debug_file){0};
            map_remove(&positions, stamp);
        } else {
            VEC_PUSH(&namer->files, inspect(entry->fts_path, stamp));
        }
    }
    fts_close(tree);
}

static const char *locate(void *context, const char *build_id)
{
    const struct namer *namer = context;
    const struct debug_file *best = NULL;
    VEC_EACH (file, &namer->files)
        if (*build_id && text_equal(file->build_id, build_id) &&
            (!best || file->worth > best->worth))
            best = file;
    return best ? best->path : NULL;
}

static void *name_in_background(void *context)
{
    struct namer *namer = context;
    refresh_files(namer);
    naming_name_profile(namer->profile, &(struct naming_options){.debug = namer->options,
                                                                 .by_build_id_only = true,
                                                                 .locate = locate,
                                                                 .context = namer});
    pthread_mutex_lock(&namer->pause.lock);
    namer->is_named = true;
    if (namer->is_abandoned)
        profile_destroy(TAKE(namer->profile));
    pthread_cond_broadcast(&namer->pause.news);
    pthread_mutex_unlock(&namer->pause.lock);
    return NULL;
}

/** With the lock held. False if time ran out; the thread may then have taken `*profile`. */
static bool name_in_turn(struct namer *namer, struct profile **profile, uint64_t deadline_ns)
{
    while (namer->profile && monotonic_ns() < deadline_ns)
        pause_until(&namer->pause, deadline_ns);
    if (namer->profile)
        return false;
    if (namer->has_thread)
        pthread_join(namer->thread, NULL);
    namer->profile = TAKE(*profile);
    namer->is_named = namer->is_abandoned = false;
    namer->has_thread = pthread_create(&namer->thread, NULL, name_in_background, namer) == 0;
    while (namer->has_thread && !namer->is_named && monotonic_ns() < deadline_ns)
        pause_until(&namer->pause, deadline_ns);
    namer->is_abandoned = namer->has_thread && !namer->is_named;
    if (!namer->is_abandoned) {
        *profile = TAKE(namer->profile);
        pthread_cond_broadcast(&namer->pause.news);
    }
    return namer->is_named;
}

static bool has_build_ids(const struct profile *profile)
{
    VEC_EACH (module, &profile->modules)
        if (module->build_id)
            return true;
    return false;
}

struct error *namer_name(struct namer *namer, struct profile **profile, uint64_t deadline_ns)
{
    if (!has_build_ids(*profile))
        return NULL;
    CLEANUP(buffer_deinit) struct buffer spare = {0};
    sonde_file_encode(*profile, &spare);
    pthread_mutex_lock(&namer->pause.lock);
    bool named = name_in_turn(namer, profile, deadline_ns);
    pthread_mutex_unlock(&namer->pause.lock);
    if (named)
        return NULL;
    if (!*profile)
        TRY(sonde_file_read(spare.data, spare.size, NULL, profile));
    profile_warn(*profile, "These are the names that the hosts knew: the server was still reading "
                           "debug files at its --query-timeout. Ask again.");
    return NULL;
}
