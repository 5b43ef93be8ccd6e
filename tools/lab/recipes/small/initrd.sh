#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Make /opt/out/initrd from the folders in /opt/parts, the C library, and the
# programs whose source is in /opt/work.
# usage: initrd.sh TRIPLET
set -euo pipefail

mkdir -p /tmp/root/{usr/lib,proc,sys,dev,tmp}
cd /tmp/root
ln -s usr/bin usr/lib .
ln -s usr/bin sbin
ln -s usr/lib lib64
for part in /opt/parts/*; do
	rsync -a --keep-dirlinks --exclude=/kernel "$part/" .
done
cp -L "/usr/$1"/lib/{ld*.so.?,libc.so.6,libm.so.6,libresolv.so.2,libgcc_s.so.1} lib
cp /opt/recipes/small/init .
cp /opt/work/tools/lab/guest/lab-sm bin

tests=/opt/work/tools/testing/guest
for source in /opt/work/tools/*/guest/*.c; do
	"$1-gcc" -O2 -Wall -Wextra -Werror -pthread -I$tests/lib -isystem usr/include \
		-o "bin/$(basename "$source" .c)" "$source" $tests/lib/*.c -Llib -libverbs
done
rm -r usr/include
find . | cpio --quiet -o -H newc >/opt/out/initrd
