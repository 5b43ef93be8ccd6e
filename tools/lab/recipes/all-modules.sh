#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unpack in /opt/out the modules of a kernel that boot.sh left out of /opt/boot.
# Packed, they would cost each depmod ten times as long.
# usage: all-modules.sh MODULE-FOLDER
set -euo pipefail

stock=$1
tree=modules/${stock##*/}

mkdir -p "/opt/out/$tree/others"
cd "/opt/out/$tree/others"
find "$stock/kernel" -name '*.ko*' -exec cp -t . {} +
for module in "/opt/boot/$tree"/kernel/*; do
	rm -f "${module##*/}"{,.xz}
done
find . -name '*.xz' -print0 | xargs -0 -r -n 64 -P "$(nproc)" unxz
