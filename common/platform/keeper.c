/* The keeper is forked from a process with threads, so it must not allocate. */
#include "common/platform/keeper.h"

#include "common/platform/descriptors.h"
#include "common/platform/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#if LINUX_CALLS
#include <dirent.h>
#include <sys/prctl.h>

static void adopt_orphans(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void close_from(int lowest) {
    closefrom(lowest);
}

/* 0 for a process that is gone. */
static pid_t parent_of(pid_t process) {
    char path[32];
    char line[128] = "";
    snprintf(path, sizeof path, "/proc/%ld/stat", (long)process);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return 0;
    }
    /* "ID (NAME) STATE PARENT", where the name can hold anything. */
    const char *name_end = read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(file);
    return name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
}

static bool end_children(void) {
    bool ended = false;
    int processes = open("/proc", O_RDONLY | O_DIRECTORY);
    _Alignas(struct dirent64) char block[4096];
    for (ssize_t length; (length = getdents64(processes, block, sizeof block)) > 0;) {
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(block + at);
            pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
            if (id > 0 && parent_of(id) == getpid() && kill(id, SIGKILL) == 0) {
                ended |= waitpid(id, NULL, 0) == id;
            }
            at += entry->d_reclen;
        }
    }
    close(processes);
    return ended;
}
#else
/* POSIX hands an orphan to init, so only the program's group can be ended. */
static void adopt_orphans(void) {
}

static bool end_children(void) {
    return false;
}

static void close_from(int lowest) {
    for (int descriptor = getdtablesize() - 1; descriptor >= lowest; descriptor--) {
        close(descriptor);
    }
}
#endif

static void end_descendants(pid_t program) {
    /* At one stroke, so that a script cannot go on to its next line. */
    if (kill(-program, SIGKILL) == 0) {
        while (waitpid(-program, NULL, 0) > 0) {
        }
    }
    /* The children of each one that ends become ours. */
    while (waitpid(-1, NULL, WNOHANG) >= 0 && end_children()) {
    }
}

static void tell(int socket, int number) {
    send(socket, &number, sizeof number, MSG_NOSIGNAL);
}

static void on_child(int signal_number) {
    (void)signal_number; /* it has ended the wait */
}

/* The program is left unreaped, so that its id cannot pass to a stranger before its group is ended.
 */
static void wait_for_the_end(int socket, pid_t program) {
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGCHLD);
    fd_set readable;
    FD_ZERO(&readable);
    do {
        siginfo_t child = {0};
        /* A script may be waiting for a daemon of its own to vanish. */
        while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid &&
               child.si_pid != program) {
            waitpid(child.si_pid, NULL, 0);
        }
        if (child.si_pid == program && !sigismember(&blocked, SIGCHLD)) {
            tell(socket, child.si_status + (child.si_code == CLD_EXITED ? 0 : 128));
            sigaddset(&blocked, SIGCHLD);
        }
        FD_SET(socket, &readable);
    } while (pselect(socket + 1, &readable, NULL, NULL, NULL, &blocked) < 0 && errno == EINTR);
}

/* Tells the program's id, or minus the cause of its failure to start, and later its status. */
static _Noreturn void keep(int socket, char **arguments, char **environment, int output) {
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &all, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL);
    setpgid(0, 0); /* to outlive a kill of retrylab's group */
    adopt_orphans();
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all); /* it would inherit those that we ignore */
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETSIGMASK);
    pid_t program;
    int cause = posix_spawnp(&program, arguments[0], NULL, &attributes, arguments, environment);

    /* Our copy of a mock's connection would hold it open. */
    dup2(socket, STDIN_FILENO);
    close_from(STDIN_FILENO + 1);
    tell(STDIN_FILENO, cause ? -cause : program);
    if (!cause) {
        wait_for_the_end(STDIN_FILENO, program);
        end_descendants(program);
    }
    _exit(0);
}

int keeper_start(struct keeper *keeper, char **arguments, char **environment, int output) {
    int ends[2];
    if (open_socket_pair(ends) != 0) {
        return errno;
    }
    *keeper = (struct keeper){.id = fork(), .socket = ends[0]};
    if (keeper->id == 0) {
        keep(ends[1], arguments, environment, output);
    }
    int told = keeper->id < 0 ? -errno : -ECHILD;
    close(ends[1]);
    recv(keeper->socket, &told, sizeof told, MSG_WAITALL);
    if (told < 0) {
        keeper_end(keeper);
        return -told;
    }
    keeper->program = told;
    return 0;
}

bool keeper_take_exit(const struct keeper *keeper, int *status) {
    return recv(keeper->socket, status, sizeof *status, MSG_DONTWAIT) == sizeof *status;
}

void keeper_end(const struct keeper *keeper) {
    shutdown(keeper->socket, SHUT_RDWR);
    close(keeper->socket);
    if (keeper->id > 0) {
        waitpid(keeper->id, NULL, 0);
    }
}

#ifdef __APPLE__
#include <limits.h>
#include <mach-o/dyld.h>

char *own_program_path(void) {
    char path[PATH_MAX];
    return _NSGetExecutablePath(path, &(uint32_t){sizeof path}) == 0 ? realpath(path, NULL) : NULL;
}
#else
char *own_program_path(void) {
    return realpath("/proc/self/exe", NULL);
}
#endif
