# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
KBUILD = $(MAKE) -C $(KDIR) M=$(CURDIR)
RELEASE = $(shell cut -d '"' -f 2 $(KDIR)/include/generated/utsrelease.h)
MODULE_DIR := updates/ib_tavor
# Kbuild's own depmod does nothing with headers that lack System.map, as Debian's do.
DEPMOD = $(if $(DESTDIR),,depmod $(RELEASE))
LAB := tools/lab/lab
# The shell chooses, since the set-up may only just have installed it.
PYTEST ?= $$(command -v pytest-3 || command -v pytest)
JOBS ?= 2
# Tests run make themselves, and must not inherit this one's arguments.
TEST = env -u MAKEFLAGS -u ARGS -u PART $(PYTEST) -n $(JOBS) --dist=loadgroup
# The parts of the long run are the folders of tests.
PARTS := $(sort $(notdir $(patsubst %/,%,$(dir $(wildcard tools/testing/*/test_*.py)))))
ifneq ($(and $(filter test-long,$(MAKECMDGOALS)),$(filter-out $(PARTS),$(PART))),)
$(error There is no part '$(PART)'. The parts are: $(PARTS))
endif

.PHONY: modules install uninstall deb clean headers demo setup test test-long lint \
	coverage bench help

modules: headers
	$(KBUILD) modules

install: modules
	$(KBUILD) INSTALL_MOD_PATH=$(DESTDIR) INSTALL_MOD_DIR=$(MODULE_DIR) \
		INSTALL_MOD_STRIP=1 DEPMOD=true modules_install
	$(DEPMOD)
	tools/packaging/system-files install

uninstall: headers
	rm -rf $(DESTDIR)/lib/modules/$(RELEASE)/$(MODULE_DIR)
	$(DEPMOD)
	tools/packaging/system-files remove

deb:
	@tools/packaging/build-deb build

clean:
	if [ -e $(KDIR)/Makefile ]; then $(KBUILD) clean; fi
	rm -rf build

headers:
	@[ -e $(KDIR)/Makefile ] || { echo >&2 "There are no kernel headers in" \
		"$(KDIR): install them, or set KDIR."; exit 1; }

demo:
	@tools/lab/demo $(ARGS)

setup:
	@$(LAB) setup

test: setup
	$(TEST) $(ARGS)

test-long: setup
	$(TEST) --long $(addprefix tools/testing/,$(PART)) $(ARGS)

lint:
	@$(LAB) lint $(PATHS)

coverage: setup
	$(TEST) --coverage=build/coverage $(ARGS)

bench:
	@tools/bench/bench $(ARGS)

help:
	@echo 'make            build ib_tavor.ko for the running kernel, or for KDIR='
	@echo 'make install    install it, with its modprobe and udev files'
	@echo 'make uninstall  remove them again'
	@echo 'make deb        build the DKMS package, in build/'
	@echo 'make demo       boot two emulated hosts and ping over IPoIB'
	@echo 'make test       run the linters and the tests; ARGS= goes to pytest'
	@echo 'make test-long  the same, with the long tests and on more kernels;'
	@echo 'or only one PART= of: $(PARTS)' | fmt -w 64 | sed 's/^/                /'
	@echo 'make lint       run the linters, on everything or on PATHS='
	@echo 'make coverage   run the tests and report line coverage'
	@echo 'make bench      compare ib_tavor with ib_mthca'
