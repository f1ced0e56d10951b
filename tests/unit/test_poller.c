#include "common/platform/clock.h"
#include "common/platform/descriptors.h"
#include "common/platform/poller.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static bool is_readable(int descriptor) {
    return poll_us(&(struct pollfd){descriptor, POLLIN}, 1, 0) == 1;
}

static void bytes_are_reported_until_removed_or_once_on_an_edge(void **state) {
    (void)state;
    for (unsigned edge = 0; edge <= POLLER_EDGE; edge += POLLER_EDGE) {
        int ends[2];
        struct poller_event ready;
        assert_int_equal(open_socket_pair(ends), 0);
        int poller = poller_open();
        poller_add(poller, ends[0], POLLER_READ | edge, (union poller_tag){ends});
        assert_false(is_readable(poller));
        assert_int_equal(write(ends[1], "x", 1), 1);
        assert_true(is_readable(poller));
        assert_int_equal(poller_take(poller, &ready, 1), 1);
        assert_ptr_equal(ready.tag.pointer, ends);
        assert_true(ready.readable && !ready.writable && !ready.hung_up);
        assert_int_equal(poller_take(poller, &ready, 1), edge ? 0 : 1);
        poller_remove(poller, ends[0]);
        assert_int_equal(poller_take(poller, &ready, 1), 0);
        close(poller);
        close(ends[0]);
        close(ends[1]);
    }
}

static void a_change_replaces_what_is_watched(void **state) {
    (void)state;
    int ends[2];
    struct poller_event ready;
    assert_int_equal(open_socket_pair(ends), 0);
    int poller = poller_open();
    union poller_tag tag = {.descriptor = ends[0]};
    poller_add(poller, ends[0], POLLER_WRITE, tag);
    assert_int_equal(poller_take(poller, &ready, 1), 1);
    assert_true(ready.writable);
    poller_change(poller, ends[0], POLLER_HANG_UP, tag);
    assert_int_equal(poller_take(poller, &ready, 1), 0);
    close(ends[1]);
    assert_int_equal(poller_take(poller, &ready, 1), 1);
    assert_true(ready.hung_up);
    assert_int_equal(ready.tag.descriptor, ends[0]);
    close(poller);
    close(ends[0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_are_reported_until_removed_or_once_on_an_edge),
        cmocka_unit_test(a_change_replaces_what_is_watched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
