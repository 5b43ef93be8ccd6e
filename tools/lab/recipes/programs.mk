#!/usr/bin/make -f
# SPDX-License-Identifier: GPL-2.0
# Build each C file of a folder as a program, with lib/*.c linked into all, and
# put the programs and the folder's scripts in /opt/out.
# usage: programs.mk -C FOLDER

CFLAGS := -O2 -g -Wall -Wextra -Werror -pthread -Ilib -MMD -MP
LDFLAGS := -pthread -Wl,--as-needed
LDLIBS := -libverbs -lrdmacm -libumad -libmad -lm

programs := $(patsubst %.c,.build/%,$(wildcard *.c))
library := $(patsubst %.c,.build/%.o,$(wildcard lib/*.c))
scripts := $(shell find . -maxdepth 1 -type f ! -name '*.[ch]')

install: $(programs)
	$(if $(programs)$(scripts),cp $(programs) $(scripts) /opt/out)

$(programs): %: %.o $(library)

.build/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(programs:=.d) $(library:.o=.d)
