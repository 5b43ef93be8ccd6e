#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Build a kernel with the driver in it, and the test consumer for it. The folders
# and the arguments are those of in-tree.sh.
set -eu

"$(dirname "$0")/../in-tree.sh" "$@"
export ARCH="$1" CROSS_COMPILE="$2"
cd /opt/work
make -j"$(nproc)" modules
rsync -a /opt/linux/tools/testing/kernel/ tests
make -j"$(nproc)" M="$PWD/tests" KCFLAGS=-Werror verbs_consumer.ko

modules=/opt/out/lib/modules/$(cat include/config/kernel.release)
mkdir -p "$modules"
cp modules.order modules.builtin modules.builtin.modinfo tests/*.ko "$modules"
depmod -b /opt/out "${modules##*/}"
mv "/opt/out/${4##*/}" /opt/out/kernel
