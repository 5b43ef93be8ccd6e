#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Build the debug kernel in /opt/debug.
set -eu

wanted=$(dirname "$0")/debug.config
cd /opt/debug
mkdir build
cd build
make -C /opt/linux O="$PWD" tinyconfig
/opt/linux/scripts/kconfig/merge_config.sh -m .config "$wanted"
make olddefconfig

if grep '^CONFIG_' "$wanted" | grep -v -x -F -f .config; then
	echo "error: the kernel did not take the options above" >&2
	exit 1
fi

# The sanitizers double the time to compile and to run, so beside external
# modules they go only into the folders that handle the driver's memory.
checked="drivers/base drivers/infiniband% drivers/pci% fs/debugfs fs/kernfs \
	fs/sysfs kernel kernel/dma kernel/irq kernel/locking kernel/time lib \
	lib/kunit net/devlink"
choice="\$(if \$(filter $checked,\$(obj)),,n)"
# These are other checks' own code, and most of what the kernel runs.
for file in lockdep stacktrace extable debugobjects smp_processor_id; do
	set -- "$@" "KASAN_SANITIZE_$file.o=n" "UBSAN_SANITIZE_$file.o=n"
done
# Nobody reads this build's warnings. Without them it takes a sixth less time.
export KCFLAGS="-w -ftrack-macro-expansion=0 --param=ggc-min-heapsize=1048576"
KASAN_SANITIZE=$choice UBSAN_SANITIZE=$choice \
	make -j"$(nproc)" KASAN_SANITIZE_dmapool.o=y "$@" bzImage modules
make INSTALL_MOD_PATH=/opt/debug modules_install
cp arch/x86/boot/bzImage ../vmlinuz
cp include/config/kernel.release ../release
