/* Uses <sonde.h>. Usage: labelled labels|regions|heap|limits|serve|early|launch COMMAND... */
#include <errno.h>
#include <pthread.h>
#include <sonde.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

static void *volatile kept;

#define WORK(name)                              \
    NOINLINE static double name(double seconds) \
    {                                           \
        __asm__ volatile("# " #name);           \
        return spin(seconds);                   \
    }

WORK(search)
WORK(upload)
WORK(unlabelled)
WORK(inside)
WORK(outside)

static void *serve_requests(void *tenant)
{
    sonde_set_label("tenant", tenant);
    for (int i = 0; i < 15; i++) {
        sonde_set_label("request", "search");
        search(0.015);
        sonde_set_label("request", "upload");
        upload(0.015);
        sonde_set_label("request", NULL);
        unlabelled(0.003);
    }
    return NULL;
}

static void labels(void)
{
    pthread_t other;
    pthread_create(&other, NULL, serve_requests, "<b>");
    serve_requests("a");
    pthread_join(other, NULL);
}

static void *work_unlabelled(void *unused)
{
    unlabelled(0.02);
    return unused;
}

/* Labels that are set before the first sample, and must outlast the threads that come and go. */
static void early(void)
{
    pid_t child = fork();
    sonde_set_label("request", child ? "search" : "upload");
    for (int i = 0; i < 3; i++) {
        pthread_t worker;
        pthread_create(&worker, NULL, work_unlabelled, NULL);
        pthread_join(worker, NULL);
    }
    (child ? search : upload)(0.1);
    wait(NULL);
}

static void launch(char **command)
{
    sonde_set_label("stage", "launcher");
    outside(0.1);
    execvp(command[0], command);
}

static void regions(void)
{
    sonde_stop();
    for (int i = 0; i < 10; i++) {
        outside(0.02);
        sonde_start();
        sonde_start();
        inside(0.01);
        sonde_stop();
        inside(0.02);
        sonde_stop();
    }
    outside(0.02);
}

NOINLINE static void allocate(size_t size)
{
    kept = malloc(size);
}

static void heap(void)
{
    allocate(1);
    for (int i = 0; i < 100; i++) {
        sonde_set_label("request", i % 2 ? "odd" : "even");
        sonde_start();
        allocate(i % 2 ? 30 : 70);
        sonde_stop();
        allocate(1000);
    }
    sonde_set_label("request", "none");
}

/* One label too many, each with a value that is too long. */
static void limits(void)
{
    char value[300] = "";
    memset(value, 'v', sizeof(value) - 1);
    for (int i = 0; i < 33; i++)
        sonde_set_label((char[]){'k', (char)('0' + i / 10), (char)('0' + i % 10), '\0'}, value);
    allocate(1);
}

/* For each line of input: waits for a recorder, works, and answers. */
static void serve(void)
{
    for (char line[16]; puts("ready"), fflush(stdout), fgets(line, sizeof(line), stdin);) {
        while (!sonde_is_attached())
            spin(0.001);
        labels();
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    errno = EDOM;
    sonde_set_label(NULL, NULL);
    if (errno != EDOM)
        return 1;
    if (strcmp(mode, "labels") == 0)
        labels();
    else if (strcmp(mode, "early") == 0)
        early();
    else if (strcmp(mode, "launch") == 0)
        launch(argv + 2);
    else if (strcmp(mode, "regions") == 0)
        regions();
    else if (strcmp(mode, "heap") == 0)
        heap();
    else if (strcmp(mode, "limits") == 0)
        limits();
    else if (strcmp(mode, "serve") == 0)
        serve();
    else
        printf("%d\n", sonde_is_attached());
    return 0;
}
