#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Build QEMU for a pSeries machine in /opt/qemu/build, from the source and with
# the options of the x86 build in /opt/x86.
set -eu

cd /opt/qemu/build
if [ ! -e build.ninja ]; then
	printf 'CONFIG_%s=y\n' PSERIES PCI_BRIDGE PCI_EXPRESS PCIE_PORT \
		VIRTIO_PCI VIRTIO_SERIAL TAVOR >devices.mak
	# The list of devices counts from the source's configs/devices/TARGET.
	/opt/x86/config.status --target-list=ppc64-softmmu \
		--with-devices-ppc64=../../../../build/devices \
		--disable-kvm --disable-virtfs --enable-fdt=system \
		--extra-ldflags=-Wl,-rpath,/opt/qemu
fi
ninja qemu-system-ppc64
cp qemu-system-ppc64 /opt/out/qemu
# The root that machines run in has no libfdt.
cp /usr/lib/x86_64-linux-gnu/libfdt.so.1 /opt/out
