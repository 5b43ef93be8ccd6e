#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Make the smallest Debian root that can add layers to itself. Runs on the host.
# usage: root.sh DIRECTORY
set -euo pipefail

# On a host that is not Debian this is empty, and mmdebstrap picks the mirror.
# shellcheck disable=SC2016
mapfile -t mirror < <(apt-get indextargets --format '$(REPO_URI)' \
	'Label: Debian' 'Identifier: Packages' | head -n 1)
proxy=$(apt-config dump | grep -i '^Acquire::http.*::Proxy' || true)

# Going through tar leaves every file to the caller, who can then delete it.
TMPDIR=${TMPDIR:-/var/tmp} mmdebstrap --mode=unshare --variant=apt --verbose \
	--format=tar --include=fakeroot,ca-certificates \
	--aptopt="Acquire::Retries \"3\"; $proxy" \
	--dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' \
	trixie - "${mirror[@]}" |
	tar -x -C "$1" --no-same-owner --anchored --exclude='./dev/*'
