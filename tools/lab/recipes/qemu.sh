#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Build Debian's QEMU in /opt/qemu, with an empty hw/tavor for the model.
set -eu

recipes=$(dirname "$0")
cd /opt/qemu
cp "$recipes/qemu-cc.sh" cc
dpkg-source --no-check --no-copy -x /usr/src/qemu/*.dsc src
cd src
"$recipes/apply-patches.sh" "$recipes"/patches/*.patch

mkdir hw/tavor
touch hw/tavor/meson.build hw/tavor/trace-events
printf 'config TAVOR\n    bool\n' >hw/tavor/Kconfig

for device in Q35 VTD HPET SERIAL_ISA PCI_BRIDGE PCIE_PORT PCIE_PCI_BRIDGE \
	VIRTIO_PCI VIRTIO_9P VIRTIO_SERIAL VIRTIO_BLK TAVOR; do
	echo "CONFIG_$device=y"
done >configs/devices/x86_64-softmmu/lab.mak

mkdir ../build
cd ../build
../src/configure --cc=/opt/qemu/cc --target-list=x86_64-softmmu \
	--with-devices-x86_64=lab --without-default-features \
	--without-default-devices --disable-download --disable-install-blobs \
	--disable-debug-info --disable-werror --disable-qom-cast-debug \
	--disable-stack-protector --enable-tcg --enable-kvm --enable-virtfs \
	--enable-attr --enable-coroutine-pool --enable-trace-backends=log \
	--firmwarepath=/usr/share/qemu:/usr/share/seabios
ninja qemu-system-x86_64
