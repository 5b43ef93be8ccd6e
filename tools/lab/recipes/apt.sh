#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Add things from Debian's archive to the root that this runs in.
# usage: apt.sh [PACKAGE | source:PACKAGE | kernel:LAB-NAME:SUITE]...
set -euo pipefail

export DEBIAN_FRONTEND=noninteractive
mirror=$(grep -m 1 -o '[a-z]*://[^ ]*' /etc/apt/sources.list)
more_sources=/etc/apt/sources.list.d/lab.list

apt_get() {
	apt-get --yes --no-install-recommends -o APT::Sandbox::User=root \
		-o APT::Cmd::Pattern-Only=true -o Acquire::Languages=none \
		-o Dpkg::Use-Pty=0 "$@"
}

for word; do
	case $word in
	source:*) echo "deb-src $mirror trixie main" ;;
	kernel:*:trixie) ;;
	kernel:*) echo "deb $mirror ${word##*:} main" ;;
	esac
done >$more_sources
apt_get update --error-on=any

packages=()
for word; do
	IFS=: read -r kind name suite <<<"$word"
	case $kind in
	source)
		mkdir "/usr/src/$name"
		(cd "/usr/src/$name" && apt_get source --download-only "$name/trixie")
		;;
	kernel)
		release=$(apt-cache show "linux-headers-amd64/$suite" |
			sed -n 's/^Depends:.*linux-headers-\([0-9][^ ,]*\).*/\1/p')
		packages+=(linux-{image,headers}-"$release/$suite")
		mkdir -p /etc/lab-kernels
		echo "$release" >"/etc/lab-kernels/$name"
		;;
	*)
		packages+=("$word")
		;;
	esac
done

# Start no service, index no manual page and make no initramfs.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
debconf-set-selections <<<'man-db man-db/auto-update boolean false'
dpkg-divert --local --rename --add /usr/sbin/update-initramfs
ln -s /bin/true /usr/sbin/update-initramfs

apt_get install "${packages[@]}"

rm /usr/sbin/policy-rc.d /usr/sbin/update-initramfs $more_sources
dpkg-divert --local --rename --remove /usr/sbin/update-initramfs
apt_get clean
find /var/lib/apt/lists -type f -delete
