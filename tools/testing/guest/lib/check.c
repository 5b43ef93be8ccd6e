// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "check.h"

static __thread char last_step[200];
static char **arguments;
static int argument_count;

void fail_at(const char *file, int line, const char *format, ...)
{
	va_list values;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(values, format);
	vfprintf(stderr, format, values);
	va_end(values);
	fprintf(stderr, *last_step ? " (at: %s)\n" : "\n", last_step);
	exit(1);
}

void step(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	vsnprintf(last_step, sizeof(last_step), format, values);
	va_end(values);
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static uint64_t pattern_word(size_t offset, uint64_t seed)
{
	uint64_t value = ((seed + 1) * 0xd1342543de82ef95 + offset) * 0x9e3779b97f4a7c15;

	return htole64(value ^ value >> 29);
}

void fill_pattern(void *data, size_t length, uint64_t seed)
{
	size_t done = 0;
	uint64_t word;

	for (; length - done >= sizeof(word); done += sizeof(word)) {
		word = pattern_word(done, seed);
		memcpy((char *)data + done, &word, sizeof(word));
	}
	word = pattern_word(done, seed);
	memcpy((char *)data + done, &word, length - done);
}

/* How many bytes at the start follow the pattern. */
size_t pattern_length(const void *data, size_t length, uint64_t seed)
{
	const uint8_t *bytes = data;
	size_t done = 0;
	uint64_t word;

	for (;; done += sizeof(word)) {
		word = pattern_word(done, seed);
		if (length - done < sizeof(word) || memcmp(bytes + done, &word, sizeof(word)))
			break;
	}
	while (done < length && bytes[done] == ((uint8_t *)&word)[done % sizeof(word)])
		done++;
	return done;
}

/* How many bytes at the start have this value. */
size_t run_length(const void *data, size_t length, uint8_t value)
{
	const uint8_t *bytes = data;
	size_t done = 0;

	while (done < length && bytes[done] == value)
		done++;
	return done;
}

const char *argument(int index)
{
	if (index >= argument_count)
		fail("this case needs %d arguments", index + 1);
	return arguments[index];
}

long number_argument(int index)
{
	const char *text = argument(index);
	char *end;
	long value = strtol(text, &end, 0);

	if (end == text || *end)
		fail("'%s' is not a number", text);
	return value;
}

int run_case(int argc, char **argv, const struct test_case *cases, size_t count)
{
	setlinebuf(stdout);
	arguments = argv + 2;
	argument_count = argc - 2;
	for (size_t i = 0; argc > 1 && i < count; i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	fprintf(stderr, "usage: %s CASE [ARGUMENT...], where CASE is one of:\n", argv[0]);
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "  %s\n", cases[i].name);
	return 2;
}
