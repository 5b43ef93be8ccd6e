#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build QEMU with ASan and UBSan in the model's files. The rest of QEMU is
# linked as it is, which saves minutes; its heap is still ASan's.
set -euo pipefail

flags='-g -fsanitize=address,undefined -fno-sanitize-recover=all -Wno-error'
cd /opt/qemu/build
ninja qemu-system-x86_64

# The same commands, with the model's objects and the result somewhere else.
elsewhere='s|[^ ]*/hw_tavor_|/tmp/hw_tavor_|g'
ninja -t commands qemu-system-x86_64 | grep -e ' -c .*/hw/tavor/' |
	sed "$elsewhere; s|\$| $flags|" | xargs -d '\n' -n 1 -P "$(nproc)" sh -c
ninja -t compdb -x | jq -r '.[] | select(.output == "qemu-system-x86_64").command' |
	sed "$elsewhere; s| -o qemu-system-x86_64 | $flags -o /opt/out/qemu |" >/tmp/link
sh /tmp/link
