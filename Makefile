# Everything is built under $(BUILD). A second configuration takes a folder of its own:
#     make BUILD=build/asan SANITIZE=address,undefined

VERSION := 0.1.0

BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
ZSH_COMPLETIONS ?= share/zsh/site-functions

# $(call flags,MODULE,DEBIAN_PACKAGE,WHICH) stops the build if the library is missing.
flags = $(if $(shell $(PKG_CONFIG) --exists $1 && echo found),$(shell $(PKG_CONFIG) $3 $1),\
	$(error $1 is missing: install $2 (Debian, Ubuntu) or its equivalent, or run scripts/setup))
libraries = $(call flags,fuse3,libfuse3-dev,$1) $(call flags,libzstd,libzstd-dev,$1) \
	$(call flags,capstone,libcapstone-dev,$1) $(call flags,libxxhash,libxxhash-dev,$1) \
	$(call flags,liblzma,liblzma-dev,$1) $(call flags,json-c,libjson-c-dev,$1) \
	$(call flags,libpcre2-8,libpcre2-dev,$1)
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := \
	$(patsubst -I%,-isystem %,$(call libraries,--cflags)))$(LIBRARY_CFLAGS)
# The C++ library is there for its demangler.
LIBRARY_LIBS = $(eval LIBRARY_LIBS := $(call libraries,--libs) -lstdc++ -lm)$(LIBRARY_LIBS)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
SOURCE_FLAGS = -std=c11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DQBDTFS_VERSION='"$(VERSION)"' $(LIBRARY_CFLAGS) $(WARNINGS) $(if $(WERROR),-Werror)
COMPILE = $(CC) $(SOURCE_FLAGS) -pthread $(SANITIZER_FLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(SANITIZER_FLAGS) $(CFLAGS) -Wl,--build-id $(LDFLAGS)

# The Valgrind tool is a program of its own, with its own rules.
sources = $(sort $(shell find $1 -name '*.c' -not -path '*/valgrind/*' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources,$1))

CORE := $(BUILD)/libqbdtfs.a
TEST_SUPPORT := $(BUILD)/libtestsupport.a
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call sources,tests/unit))
FUZZ_NAMES := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: all objects unit-tests replays fuzzers test lint fuzz bench install uninstall deb clean source-flags
.SECONDARY:
all: $(BUILD)/qbdtfs
objects: $(call objects,fs views decoder tests/support tests/unit tests/fuzz)
unit-tests: $(UNIT_TESTS)
replays: $(FUZZ_NAMES:%=$(BUILD)/tests/replay/%)
fuzzers: $(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/%)

# From the objects, since an archive would hide two definitions of one name.
$(BUILD)/qbdtfs: $(call objects,fs views decoder)
	@echo "  LD $@"
	@$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(CORE): $(call objects,decoder views)
$(TEST_SUPPORT): $(call objects,tests/support)
$(CORE) $(TEST_SUPPORT):
	@mkdir -p $(@D) && rm -f $@
	@$(AR) qcs $@ $^

define link_test
@mkdir -p $(@D)
@echo "  LD $@"
@$(LINK) $(TEST_LDFLAGS) $1 -o $@ $^ $(LIBRARY_LIBS) $(call flags,cmocka,libcmocka-dev,--libs) \
	$(call flags,unicorn,libunicorn-dev,--libs)
endef

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(TEST_SUPPORT) $(CORE)
	$(call link_test)

$(BUILD)/tests/unit/test_allocation: TEST_LDFLAGS = \
	$(foreach name,malloc calloc realloc strdup free,-Wl,--wrap=$(name))

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(TEST_SUPPORT) $(CORE)
	$(call link_test,-fsanitize=fuzzer)

# A fuzz target with a main() of ours, so that any compiler can replay its corpus.
$(BUILD)/tests/replay/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/replay.o \
		$(TEST_SUPPORT) $(CORE)
	$(call link_test)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

test lint fuzz:
	+@scripts/$@

bench: all
	@scripts/setup bench
	python3 scripts/bench.py $(if $(TRACE),"$(TRACE)")

deb:
	+@scripts/make-deb $(VERSION) $(BUILD)

# Each is SOURCE:PLACE, the place being under $(PREFIX).
INSTALLED_DATA := docs/qbdtfs.1:share/man/man1/qbdtfs.1 \
	scripts/completion/qbdtfs.bash:share/bash-completion/completions/qbdtfs \
	scripts/completion/qbdtfs.zsh:$(ZSH_COMPLETIONS)/_qbdtfs \
	$(foreach file,$(wildcard scripts/vim/*/*.vim),$(file):$(file:scripts/vim/%=share/vim/vimfiles/%)) \
	$(foreach file,$(wildcard README.md docs/*.md docs/images/*.png),$(file):share/doc/qbdtfs/$(file))

install: all
	install -D -m 755 $(BUILD)/qbdtfs "$(DESTDIR)$(PREFIX)/bin/qbdtfs"
	@for pair in $(INSTALLED_DATA); do \
		install -D -m 644 "$${pair%:*}" "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit; \
	done

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/qbdtfs"
	@for pair in $(INSTALLED_DATA); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit; done
	rm -rf "$(DESTDIR)$(PREFIX)/share/doc/qbdtfs"

-include decoder/record/valgrind/build.mk

source-flags:
	@echo $(SOURCE_FLAGS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
