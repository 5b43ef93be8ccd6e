#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Cross-build a part of a small root in /opt/out, from Debian's source.
# usage: system.sh TRIPLET bash | busybox | rdma-core
set -eu

triplet=$1
out=/opt/out/usr
dpkg-source --no-check --no-copy -x "/usr/src/$2"/*.dsc /tmp/source
cd /tmp/source
mkdir -p $out/bin $out/lib

case $2 in
bash)
	./configure --host="$triplet" --without-bash-malloc --disable-nls \
		--disable-readline --disable-history --disable-bang-history \
		--disable-progcomp CFLAGS=-O0 CFLAGS_FOR_BUILD=-std=gnu17
	make -j"$(nproc)" bash
	cp bash $out/bin
	ln -s bash $out/bin/sh
	;;
busybox)
	make allnoconfig
	for option in LFS LONG_OPTS CAT DMESG FEATURE_DMESG_PRETTY GREP \
		FEATURE_FANCY_TAIL TAIL LS MOUNT UNAME \
		IP FEATURE_IP_ADDRESS FEATURE_IP_LINK MODPROBE; do
		sed -i "s/^# CONFIG_$option is not set/CONFIG_$option=y/" .config
	done
	# These are empty now, and get their defaults.
	sed -i '/^CONFIG_DEFAULT_.*=/d' .config
	yes '' | make oldconfig
	make -j"$(nproc)" CROSS_COMPILE="$triplet-" busybox busybox.links
	cp busybox $out/bin
	while read -r link; do
		ln -s busybox "$out/bin/${link##*/}"
	done <busybox.links
	;;
rdma-core)
	cmake -G Ninja -B build -DCMAKE_SYSTEM_NAME=Linux \
		-DCMAKE_C_COMPILER="$triplet-gcc" -DCMAKE_INSTALL_PREFIX=/usr \
		-DCMAKE_INSTALL_SYSCONFDIR=/etc -DCMAKE_SKIP_RPATH=1 \
		-DENABLE_RESOLVE_NEIGH=0 -DNO_MAN_PAGES=1 -DNO_PYVERBS=1
	ninja -C build ibverbs providers/mthca/all
	cp -d build/lib/*.so* $out/lib
	cp -r -L build/include $out
	mkdir -p /opt/out/etc/libibverbs.d
	echo driver mthca >/opt/out/etc/libibverbs.d/mthca.driver
	;;
esac
