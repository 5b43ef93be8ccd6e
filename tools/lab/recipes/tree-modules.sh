#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install in /opt/out the modules of the kernel in /opt/tree. Kbuild's own
# modules_install would sign and compress them as the configuration says.
# usage: tree-modules.sh RELEASE
set -euo pipefail

installed=/opt/out/lib/modules/$1
mkdir -p "$installed/kernel"
cd /opt/tree
sed 's/\.k\?o$/.ko/' modules.order | while read -r module; do
	mkdir -p "$installed/kernel/$(dirname "$module")"
	strip --strip-debug -o "$installed/kernel/$module" "$module"
	echo "kernel/$module"
done >"$installed/modules.order"
cp modules.builtin modules.builtin.modinfo "$installed"
depmod -b /opt/out "$1"
