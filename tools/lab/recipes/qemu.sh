#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Build Debian's QEMU in /opt/qemu, with an empty hw/tavor for the model.
set -eu

cd /opt/qemu
dpkg-source --no-check --no-copy -x /usr/src/qemu/*.dsc src
cd src

mkdir hw/tavor
touch hw/tavor/meson.build hw/tavor/trace-events
printf 'config TAVOR\n    bool\n' >hw/tavor/Kconfig
echo "subdir('tavor')" >>hw/meson.build
echo 'source tavor/Kconfig' >>hw/Kconfig
sed -i "s|^\( *\)'hw/pci',|&\n\1'hw/tavor',|" meson.build

# An emulated CPU caches an MMIO page as an index into the memory map, and keeps
# it for a moment after the map has changed. An access then crashes QEMU or
# reaches another device. Have each access look its physical page up afresh.
stale='section = iotlb_to_section(cpu, xlat, attrs);'
if grep -qF "$stale" accel/tcg/cputlb.c; then
	sed -i -e '/= io_prepare(/s/full->xlat_section/full->phys_addr/' \
		-e '/^io_prepare(/,/^}/{
		/mr_offset = /s/=.*/+= addr \& ~TARGET_PAGE_MASK;/
		/'"$stale"'/c\
    hwaddr size = TARGET_PAGE_SIZE;\
    int prot = PAGE_READ | PAGE_WRITE;\
    section = address_space_translate_for_iotlb(cpu,\
        cpu_asidx_from_attrs(cpu, attrs), xlat, &mr_offset, &size, attrs, &prot);
		}' accel/tcg/cputlb.c
fi

for device in Q35 VTD HPET SERIAL_ISA PCI_BRIDGE PCIE_PORT PCIE_PCI_BRIDGE \
	VIRTIO_PCI VIRTIO_9P VIRTIO_SERIAL VIRTIO_BLK TAVOR; do
	echo "CONFIG_$device=y"
done >configs/devices/x86_64-softmmu/lab.mak

mkdir ../build
cd ../build
../src/configure --target-list=x86_64-softmmu --with-devices-x86_64=lab \
	--without-default-features --without-default-devices \
	--disable-download --disable-install-blobs --disable-debug-info \
	--disable-werror --disable-qom-cast-debug --disable-stack-protector \
	--enable-tcg --enable-kvm --enable-virtfs --enable-attr \
	--enable-coroutine-pool --enable-trace-backends=log \
	--firmwarepath=/usr/share/qemu:/usr/share/seabios
ninja qemu-system-x86_64
