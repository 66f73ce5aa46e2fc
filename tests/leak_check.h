/* GCC 12's AddressSanitizer does not hold its allocator across a fork. If another thread was
 * allocating just then, the child's leak check waits for that thread's lock for ever. */
#ifndef TESTS_LEAK_CHECK_H
#define TESTS_LEAK_CHECK_H

/* The parent is still checked, and so is a child that runs a new program. */
void skip_leak_check_in_forked_children(void);

#endif
