#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build a folder of /opt/work as kernel modules, and put them in /opt/out. The
# warnings go there too, so that the linters need no build of their own.
# usage: modules.sh HEADERS FOLDER [VARIABLE=VALUE...]
set -euo pipefail

headers=$1
cd "/opt/work/$2"
shift 2
# Debug information takes a quarter of the time. KCFLAGS=-g brings it back.
make -C "$headers" -j"$(nproc)" M="$PWD" CONFIG_DEBUG_INFO_BTF_MODULES= W=1 \
	KCFLAGS=-g0 "$@" modules 2>&1 | tee /tmp/log
if grep -i 'warning:' /tmp/log >/opt/out/warnings; then
	# The next build must compile, and warn, again.
	find . -name '*.o' -delete
fi

mkdir /opt/out/modules
sed 's/\.k\?o$/.ko/' modules.order | while read -r module; do
	cp "$module" /opt/out/modules
done
# What gcov needs to make sense of a guest's counts.
rsync -a -m --include='*/' --include='*.gcno' --include='*.[ch]' --exclude='*' \
	. /opt/out/gcov
