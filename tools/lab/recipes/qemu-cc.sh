#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# QEMU's compiler, with flags that depend on the file: meson has no such choice.

# Nobody reads the warnings of QEMU's own files, which take time to find.
quiet=(-w -ftrack-macro-expansion=0)

case ${*: -1} in
../src/hw/tavor/*.c)
	# QEMU's callbacks have parameters that few need, and its headers are not
	# ours to keep free of warnings.
	set -- "${@/#-iquote/-isystem}"
	exec gcc -Wall -Wextra -Wno-unused-parameter -Werror "${@/#-I/-isystem}"
	;;
qapi/*.c | trace/*.c | ../src/block*.c | ../src/hw/acpi/*.c | ../src/hw/ide/*.c | \
	../src/audio/*.c | ../src/backends/*.c | ../src/crypto/*.c | \
	../src/migration/*.c | ../src/monitor/*.c | ../src/nbd/*.c | \
	../src/net/*.c | ../src/qapi/*.c | ../src/stubs/*.c | ../src/ui/*.c)
	# A running node spends no time here, but the optimizer would.
	exec gcc "$@" "${quiet[@]}" -O0
	;;
../src/*.c)
	exec gcc "$@" "${quiet[@]}"
	;;
*)
	exec gcc "$@"
	;;
esac
