#include "cli/serve.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/invoker.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/messages.h"
#include "http/server.h"

static void answer(struct http_request *request, void *context)
{
    const struct buffer *page = context;
    const char *method = http_request_method(request), *path = http_request_path(request);
    if (!text_equal(path, "/") && !text_equal(path, "/index.html"))
        http_respond_text(request, HTTP_NOT_FOUND, "Only the page at / is served here.\n");
    else if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
        http_respond_text(request, HTTP_METHOD_NOT_ALLOWED, "The page can only be read.\n");
    else
        http_respond(request, HTTP_OK, "text/html; charset=utf-8", page->data, page->size);
}

static struct error *build_page(const struct profile *profile, const struct html_options *options,
                                struct buffer *page)
{
    FILE *stream = must_allocate(open_memstream(&page->data, &page->size));
    struct error *err = html_write(profile, options, stream);
    if (fclose(stream) != 0)
        out_of_memory();
    return err;
}

// Under sudo the browser is the user's, not root's.
static bool become_invoker(void)
{
    struct invoker invoker = invoker_get();
    if (!invoker.through_sudo)
        return true;
    const struct passwd *user = getpwuid(invoker.uid);
    return user && setenv("HOME", user->pw_dir, 1) == 0 &&
           initgroups(user->pw_name, invoker.gid) == 0 && setgid(invoker.gid) == 0 &&
           setuid(invoker.uid) == 0;
}

// It runs in a session of its own, so that Ctrl-C ends the server and not the browser.
static void launch_browser(const char *url)
{
    if (!env_setting("BROWSER") && !env_setting("DISPLAY") && !env_setting("WAYLAND_DISPLAY"))
        return;
    const char *program = env_setting("BROWSER") ?: "xdg-open";
    pid_t child = fork();
    if (child > 0)
        waitpid(child, NULL, 0);
    if (child != 0)
        return;
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (setsid() >= 0 && fork() == 0 && become_invoker()) {
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            dup2(null, fd);
        execlp(program, program, url, NULL);
    }
    _exit(0);
}

static void find_stop_signals(sigset_t *signals)
{
    sigemptyset(signals);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGTERM);
    struct sigaction hangup;
    bool under_nohup = sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN;
    if (!under_nohup)
        sigaddset(signals, SIGHUP);
}

struct error *serve_profile(const struct http_listener *listener, const struct profile *profile,
                            const struct html_options *options, bool open_browser)
{
    CLEANUP(buffer_deinit) struct buffer page = {0};
    TRY(build_page(profile, options, &page));
    CLEANUP(free_p) char *url = xasprintf("http://%s/", http_listener_authority(listener));
    if (open_browser)
        launch_browser(url);

    // The server's thread inherits this mask, so the signals wait for sigwait().
    sigset_t stops;
    find_stop_signals(&stops);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    CLEANUP(http_server_destroy_p) struct http_server *server = NULL;
    TRY(http_server_start(
        listener, &(struct http_server_options){.handler = answer, .context = &page}, &server));
    if (!http_listener_is_loopback(listener))
        cli_warn("anyone who can reach this port can read the profile, with its source lines");
    cli_note("serving the profile at %s (Ctrl-C stops)", url);
    int received;
    sigwait(&stops, &received);
    return NULL;
}
