#ifndef DEMO_DEVICE_THREAD_SPINNING_H
#define DEMO_DEVICE_THREAD_SPINNING_H

/* By default an OpenMP thread spins for milliseconds at each barrier. If another program shares the
 * cores, it then takes the time of the very thread that it waits for, thousands of times a second.
 *
 * This shortens the spin, unless the user has chosen a policy or bound the threads. GCC's OpenMP
 * reads its settings before main() starts, so the program is restarted with them. Call
 * this first. */
void limit_thread_spinning(char *const *arguments);

#endif
