#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Apply patches to the source in this folder, each exactly or not at all.
# usage: apply-patches.sh PATCH...
set -eu

for patch; do
	patch --strip=1 --fuzz=0 --forward --batch --input="$patch" || {
		echo "error: ${patch##*/} no longer applies. Update it, or" \
			"delete it if the source has the same correction now." >&2
		exit 1
	}
done
