// Preloaded into fio, this makes its disks stall. STALLS is "first/apart/length/count":
// so many stalls of that length, in milliseconds from the first I/O.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long first, apart, length, count, began;

__attribute__((constructor)) static void configure(void) {
  const char *stalls = getenv("STALLS");
  if (stalls) sscanf(stalls, "%ld/%ld/%ld/%ld", &first, &apart, &length, &count);
}

static void stall(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  long now = t.tv_sec * 1000 + t.tv_nsec / 1000000;
  __sync_bool_compare_and_swap(&began, 0, now);
  long ms = now - began - first;
  if (count && ms >= 0 && ms / apart < count && ms % apart < length) usleep((length - ms % apart) * 1000);
}

#define STALLED(type, name, parameters, arguments) \
  type name parameters {                           \
    static type(*real) parameters;                 \
    if (!real) real = dlsym(RTLD_NEXT, #name);     \
    stall();                                       \
    return real arguments;                         \
  }

STALLED(ssize_t, pread64, (int fd, void *p, size_t n, off64_t at), (fd, p, n, at))
STALLED(int, fdatasync, (int fd), (fd))
STALLED(int, io_getevents, (void *ctx, long least, long most, void *events, void *timeout), (ctx, least, most, events, timeout))
